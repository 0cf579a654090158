"""Stand-ins for table connectors, so that a job can be planned without their jars or servers.

They can be planned but not run, and are for inspection alone.
"""

import re
import tempfile
from collections import deque
from typing import ClassVar
from urllib.parse import urlsplit

from flink_lineage.flink.inspecting.refusals import JAVA_ERRORS, is_not_installed
from flink_lineage.flink.jvm.java import Java, array, java_class, plain, static
from flink_lineage.flink.tables.schema import metadata_types
from flink_lineage.model.dataset import Endpoint

_TABLE = "org.apache.flink.table"
_SOURCE, _SINK = f"{_TABLE}.connector.source", f"{_TABLE}.connector.sink"
_MODULE = "flink_lineage_stubs"
# Others may reach their server while they are planned; Iceberg's even creates its table.
_PLANNED_OFFLINE = re.compile(r"datagen|print|blackhole|filesystem|(upsert-)?kafka|jdbc|python-.*")

_returned: deque[Java] = deque(maxlen=64)


def _kept(j_value: Java) -> Java:
    """py4j drops a Java object with its last Python handle, which can be before Java reads it."""
    _returned.append(j_value)
    return j_value


def _optional(value: object = None) -> Java:
    return _kept(static("java.util.Optional", "ofNullable")(value))


class _Proxy:
    """Java sends every call here, those of `Object` and an interface's default methods too."""

    def toString(self) -> str:
        return "stub"

    def hashCode(self) -> int:
        return 0

    def equals(self, other: object) -> bool:
        return self is other


class _Connector(_Proxy):
    def __init__(self, j_context: Java) -> None:
        self._j_metadata = metadata_types(j_context.getCatalogTable().getResolvedSchema())

    def copy(self) -> "_Connector":
        return self

    def _metadata(self) -> Java:
        return self._j_metadata

    def _accept(self, *arguments: Java) -> None:
        pass

    def _decline(self, *arguments: Java) -> bool:
        return False

    asSummaryString = _Proxy.toString


class _Source(_Connector):
    listReadableMetadata = _Connector._metadata
    applyReadableMetadata = applySourceWatermark = _Connector._accept
    supportsMetadataProjection = _Connector._decline

    def getChangelogMode(self) -> Java:
        return _kept(static(f"{_TABLE}.connector.ChangelogMode", "insertOnly")())

    def getScanRuntimeProvider(self, j_context: Java) -> Java:
        j_source = java_class("org.apache.flink.api.connector.source.lib.NumberSequenceSource")(
            0, 0
        )
        return _kept(static(f"{_SOURCE}.SourceProvider", "of")(j_source))

    def getLookupRuntimeProvider(self, j_context: Java) -> Java:
        function = java_class(f"{_TABLE}.runtime.functions.table.lookup.CachingLookupFunction")
        return _kept(static(f"{_SOURCE}.lookup.LookupFunctionProvider", "of")(function(None, None)))

    class Java:
        implements: ClassVar = [
            f"{_SOURCE}.ScanTableSource",
            f"{_SOURCE}.LookupTableSource",
            f"{_SOURCE}.abilities.SupportsReadingMetadata",
            f"{_SOURCE}.abilities.SupportsSourceWatermark",
        ]


class _RowChanges(_Proxy):
    """How a sink takes UPDATE and DELETE: the changed rows, whole."""

    def requiredColumns(self) -> Java:
        return _optional()

    def getRowLevelUpdateMode(self) -> Java:
        modes = java_class(f"{_SINK}.abilities.SupportsRowLevelUpdate$RowLevelUpdateMode")
        return _kept(modes.UPDATED_ROWS)

    def getRowLevelDeleteMode(self) -> Java:
        modes = java_class(f"{_SINK}.abilities.SupportsRowLevelDelete$RowLevelDeleteMode")
        return _kept(modes.DELETED_ROWS)

    class Java:
        implements: ClassVar = [
            f"{_SINK}.abilities.SupportsRowLevelUpdate$RowLevelUpdateInfo",
            f"{_SINK}.abilities.SupportsRowLevelDelete$RowLevelDeleteInfo",
        ]


class _Sink(_Connector):
    listWritableMetadata = _Connector._metadata
    applyWritableMetadata = applyStaticPartition = applyOverwrite = _Connector._accept
    requiresPartitionGrouping = requiresBucketCount = _Connector._decline

    def getChangelogMode(self, j_requested: Java) -> Java:
        return _kept(j_requested)

    def getSinkRuntimeProvider(self, j_context: Java) -> Java:
        j_sink = java_class("org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink")()
        return _kept(static(f"{_SINK}.SinkV2Provider", "of")(j_sink))

    def listAlgorithms(self) -> Java:
        j_kinds = java_class(f"{_TABLE}.catalog.TableDistribution$Kind")._java_lang_class
        return _kept(static("java.util.EnumSet", "allOf")(j_kinds))

    def applyRowLevelUpdate(self, *arguments: Java) -> _RowChanges:
        return _RowChanges()

    applyRowLevelDelete = applyRowLevelUpdate

    class Java:
        implements: ClassVar = [
            f"{_SINK}.DynamicTableSink",
            *(
                f"{_SINK}.abilities.Supports{ability}"
                for ability in (
                    *("Bucketing", "Overwrite", "Partitioning", "WritingMetadata"),
                    *("RowLevelDelete", "RowLevelUpdate"),
                )
            ),
        ]


class Stubs(_Proxy):
    """A Flink module, whose factory makes every table's connector.

    That is the real one where it is installed and is known to reach no server. With
    `all_connectors`, being installed is enough.
    """

    def __init__(self, *, all_connectors: bool = False) -> None:
        self._all_connectors = all_connectors
        self._stood_in: set[tuple[str, str | None]] = set()
        self._scratch = tempfile.TemporaryDirectory(prefix="flink-lineage-")

    def load(self, j_tenv: Java) -> None:
        if _MODULE not in j_tenv.listModules():
            j_tenv.loadModule(_MODULE, self)

    def stood_in_for(self, table: Endpoint) -> bool:
        return (table.anonymous_id or str(table.table), table.connector) in self._stood_in

    def listFunctions(self, *arguments: Java) -> Java:
        return _kept(static("java.util.Collections", "emptySet")())

    def getFunctionDefinition(self, name: str) -> Java:
        return _optional()

    def getModelProviderFactory(self) -> Java:
        return _optional()

    def getTableSourceFactory(self) -> Java:
        return _optional(self)

    getTableSinkFactory = getTableSourceFactory

    def createDynamicTableSource(self, j_context: Java) -> Java:
        j_table = j_context.getCatalogTable()
        return self._real("createDynamicTableSource", j_context, j_table) or _Source(j_context)

    def createDynamicTableSink(self, j_context: Java) -> Java:
        j_table = j_context.getCatalogTable()
        options = plain(j_table.getOptions())
        if options.get("connector") == "filesystem" and "path" in options:
            # It makes folders while it is planned.
            j_table = j_table.copy({**options, "path": self._scratch.name})
        return self._real("createDynamicTableSink", j_context, j_table) or _Sink(j_context)

    def _real(self, method: str, j_context: Java, j_table: Java) -> Java:
        j_identifier, options = j_context.getObjectIdentifier(), plain(j_table.getOptions())
        if self._all_connectors or _is_planned_offline(options):
            try:
                return _kept(
                    static(f"{_TABLE}.factories.FactoryUtil", method)(
                        None,
                        j_identifier,
                        j_table,
                        j_context.getEnrichmentOptions(),
                        j_context.getConfiguration(),
                        j_context.getClassLoader(),
                        j_context.isTemporary(),
                    )
                )
            except JAVA_ERRORS as error:
                if not is_not_installed(error):
                    raise
        self._stood_in.add((j_identifier.asSummaryString(), options.get("connector")))
        return None

    class Java:
        implements: ClassVar = [
            f"{_TABLE}.module.Module",
            f"{_TABLE}.factories.DynamicTableSourceFactory",
            f"{_TABLE}.factories.DynamicTableSinkFactory",
        ]


def keep_in_use(j_tenv: Java) -> None:
    """USE MODULES turns off every module that it does not name."""
    used = dict.fromkeys([*j_tenv.listModules(), _MODULE])
    j_tenv.useModules(array("java.lang.String", *used))


def _is_planned_offline(options: dict[str, str]) -> bool:
    is_local = urlsplit(options.get("path", "")).scheme in ("", "file")
    return is_local and bool(_PLANNED_OFFLINE.fullmatch(options.get("connector", "")))
