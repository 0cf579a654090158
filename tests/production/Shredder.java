import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.*;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsDeletePushDown;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.*;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;

/** A catalog with what Iceberg's lacks: a pushed-down DELETE and a procedure. Each removes a file. */
public class Shredder implements CatalogFactory {
    public String factoryIdentifier() { return "shredder"; }

    public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }

    public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }

    public Catalog createCatalog(CatalogFactory.Context context) { return new Tables(context.getName()); }

    public static class Tables extends GenericInMemoryCatalog {
        Tables(String name) { super(name, "shop"); }

        public void open() {
            Schema schema = Schema.newBuilder().column("id", "INT").build();
            CatalogTable table = CatalogTable.newBuilder().schema(schema).options(Map.of("number-of-rows", "1")).build();
            try {
                createTable(new ObjectPath("shop", "users"), table, true);
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }

        public Optional<Factory> getFactory() { return Optional.of(new Connector()); }

        public Procedure getProcedure(ObjectPath path) { return new Shred(); }
    }

    public static class Shred implements Procedure {
        public Boolean[] call(ProcedureContext context) { return new Boolean[] {new File("called").delete()}; }
    }

    public static class Connector implements DynamicTableSinkFactory, DynamicTableSourceFactory {
        public String factoryIdentifier() { return "shredder"; }

        public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }

        public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }

        public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) { return new Sink(); }

        public org.apache.flink.table.connector.source.DynamicTableSource createDynamicTableSource(
                DynamicTableFactory.Context context) {
            return new org.apache.flink.connector.datagen.table.DataGenTableSourceFactory()
                    .createDynamicTableSource(context);
        }
    }

    public static class Sink implements DynamicTableSink, SupportsDeletePushDown {
        public boolean applyDeleteFilters(List<ResolvedExpression> filters) { return true; }

        public Optional<Long> executeDeletion() { return Optional.of(new File("deleted").delete() ? 1L : 0L); }

        public ChangelogMode getChangelogMode(ChangelogMode requested) { return requested; }

        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) { return null; }

        public DynamicTableSink copy() { return this; }

        public String asSummaryString() { return "shredder"; }
    }
}
