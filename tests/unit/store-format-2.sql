-- A store as format 2 wrote it. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL UNIQUE,
        time INTEGER NOT NULL,  -- microseconds since 1970
        state TEXT,
        run_id TEXT,
        namespace TEXT,  -- the job's; NULL for a DatasetEvent
        job TEXT,
        body TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,X'EC49DEC144EA94733E8A0D65C0823B3E',1798906163197000,'START','f46d35c9-539f-4881-a714-7e4fdc3aac57','tests','job','{"eventType":"START","eventTime":"2027-01-02T16:09:23.197+00:00","run":{"runId":"f46d35c9-539f-4881-a714-7e4fdc3aac57","facets":{"flinkLineage_run":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageRunFacet.json","target":"remote"},"processing_engine":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-1-1/ProcessingEngineRunFacet.json#/$defs/ProcessingEngineRunFacet","name":"flink","version":"2.2.1","openlineageAdapterVersion":"0.1.0"}}},"job":{"namespace":"tests","name":"job","facets":{"jobType":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/2-0-4/JobTypeJobFacet.json#/$defs/JobTypeJobFacet","processingType":"STREAMING","integration":"FLINK","jobType":"JOB"},"lineage":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-0-0/LineageFacet.json#/$defs/LineageJobFacet","entries":[{"namespace":"kafka://k:9092","name":"b","type":"DATASET","inputs":[{"namespace":"kafka://k:9092","name":"a","type":"DATASET"}]}]},"flinkLineage_operators":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageOperatorsJobFacet.json","operators":[],"edges":[]},"flinkLineage_gaps":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageGapsJobFacet.json","gaps":[]}}},"inputs":[{"namespace":"kafka://k:9092","name":"a","facets":{"flinkLineage_dataset":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageDatasetFacet.json","declared":false},"schema":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-2-0/SchemaDatasetFacet.json#/$defs/SchemaDatasetFacet","fields":[{"name":"column_0","type":"INT"}]}}}],"outputs":[{"namespace":"kafka://k:9092","name":"b","facets":{"flinkLineage_dataset":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageDatasetFacet.json","declared":false},"schema":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-2-0/SchemaDatasetFacet.json#/$defs/SchemaDatasetFacet","fields":[{"name":"column_0","type":"INT"}]}}}],"producer":"pkg:pypi/flink-lineage@0.1.0","schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"}');
INSERT INTO "events" VALUES(2,X'BCB80C295FCCFDE4F96F3E22DF9B6614',1798906163198000,'RUNNING','f46d35c9-539f-4881-a714-7e4fdc3aac57','tests','job','{"eventType":"RUNNING","eventTime":"2027-01-02T16:09:23.198+00:00","run":{"runId":"f46d35c9-539f-4881-a714-7e4fdc3aac57","facets":{"flinkLineage_run":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageRunFacet.json","target":"remote"},"processing_engine":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-1-1/ProcessingEngineRunFacet.json#/$defs/ProcessingEngineRunFacet","name":"flink","version":"2.2.1","openlineageAdapterVersion":"0.1.0"}}},"job":{"namespace":"tests","name":"job","facets":{"jobType":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/2-0-4/JobTypeJobFacet.json#/$defs/JobTypeJobFacet","processingType":"STREAMING","integration":"FLINK","jobType":"JOB"},"lineage":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-0-0/LineageFacet.json#/$defs/LineageJobFacet","entries":[{"namespace":"kafka://k:9092","name":"b","type":"DATASET","inputs":[{"namespace":"kafka://k:9092","name":"a","type":"DATASET"}]}]},"flinkLineage_operators":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageOperatorsJobFacet.json","operators":[],"edges":[]},"flinkLineage_gaps":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageGapsJobFacet.json","gaps":[]}}},"inputs":[{"namespace":"kafka://k:9092","name":"a","facets":{"flinkLineage_dataset":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageDatasetFacet.json","declared":false},"schema":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-2-0/SchemaDatasetFacet.json#/$defs/SchemaDatasetFacet","fields":[{"name":"column_0","type":"INT"}]}}}],"outputs":[{"namespace":"kafka://k:9092","name":"b","facets":{"flinkLineage_dataset":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"pkg:pypi/flink-lineage@0.1.0#flink_lineage/events/schemas/FlinkLineageDatasetFacet.json","declared":false},"schema":{"_producer":"pkg:pypi/flink-lineage@0.1.0","_schemaURL":"https://openlineage.io/spec/facets/1-2-0/SchemaDatasetFacet.json#/$defs/SchemaDatasetFacet","fields":[{"name":"column_0","type":"INT"}]}}}],"producer":"pkg:pypi/flink-lineage@0.1.0","schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"}');
CREATE TABLE open_runs (
        run_id TEXT PRIMARY KEY,
        process TEXT,  -- host:pid, where the cluster is embedded
        forgotten INTEGER NOT NULL DEFAULT 0  -- nobody can say any more how it ended
    , destinations TEXT NOT NULL DEFAULT '[]') WITHOUT ROWID;
INSERT INTO "open_runs" VALUES('f46d35c9-539f-4881-a714-7e4fdc3aac57',NULL,0,'["http://catalog/api/v1/lineage"]');
CREATE TABLE outbox (
        destination TEXT NOT NULL,
        event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
        rejection TEXT,  -- the server's reason, once it has refused the event
        PRIMARY KEY (destination, event)
    ) WITHOUT ROWID;
INSERT INTO "outbox" VALUES('http://catalog/api/v1/lineage',1,NULL);
INSERT INTO "outbox" VALUES('http://catalog/api/v1/lineage',2,NULL);
CREATE INDEX events_of_run ON events (run_id, time);
CREATE INDEX events_of_job ON events (namespace, job, time);
CREATE INDEX outbox_of_event ON outbox (event);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',2);
COMMIT;
PRAGMA user_version = 2;
