"""Empty catalogs in memory that go by a real one's description, for inspection without it."""

from flink_lineage.flink.jvm.intercept import Observer, intercept
from flink_lineage.flink.jvm.java import (
    Java,
    declared_field,
    has_method,
    java_class,
    optional,
    read_field,
    static,
)
from flink_lineage.flink.tables.catalog import is_persistent

_CATALOG = "org.apache.flink.table.catalog"
_IN_MEMORY = "generic_in_memory"


class _NoManagedTables(Observer):
    """Flink 1.20 would take a table without a `connector` option for one of its own."""

    task = "stand in for a catalog"
    _method = ""

    def before(self, method: str, arguments: Java) -> None:
        self._method = method

    def after(self, result: Java) -> Java:
        return False if self._method == "supportsManagedTable" else None


def keep_descriptions_in_memory(j_tenv: Java) -> None:
    """A catalog store on disk would be changed by CREATE, ALTER and DROP CATALOG."""
    j_holder = read_field(j_tenv.getCatalogManager(), "catalogStoreHolder")
    j_real, j_copy = (
        j_holder.catalogStore(),
        java_class(f"{_CATALOG}.GenericInMemoryCatalogStore")(),
    )
    j_copy.open()
    for name in j_real.listCatalogs().toArray():
        j_copy.storeCatalog(name, j_real.getCatalog(name).get())
    declared_field(j_holder.getClass(), "catalogStore").set(j_holder, j_copy)


def add(j_tenv: Java, j_create: Java) -> None:
    """In place of a `CreateCatalogOperation`."""
    j_catalogs, name = j_tenv.getCatalogManager(), j_create.getCatalogName()
    if _find(j_catalogs, name) is None:
        j_options = j_create.getProperties()
        database = j_options.get("default-database") or "default"
        j_catalog = java_class(f"{_CATALOG}.GenericInMemoryCatalog")(name, database)
        if has_method(j_catalog, "supportsManagedTable"):
            j_catalog = intercept(j_catalog, _NoManagedTables())
        j_catalogs.registerCatalog(name, j_catalog)
        j_configuration = static("org.apache.flink.configuration.Configuration", "fromMap")(
            j_options
        )
        j_description = static(f"{_CATALOG}.CatalogDescriptor", "of")(name, j_configuration)
        read_field(j_catalogs, "catalogStoreHolder").catalogStore().storeCatalog(
            name, j_description
        )


def is_needed_for(j_create: Java) -> bool:
    return bool(j_create.getProperties().get("type") != _IN_MEMORY)


def any_in(j_tenv: Java) -> bool:
    j_catalogs = j_tenv.getCatalogManager()
    return any(_find(j_catalogs, name) for name in j_catalogs.listCatalogs().toArray())


def assume_database(j_tenv: Java, catalog: str, database: str) -> None:
    """The real catalog may well have it."""
    if j_catalog := _find(j_tenv.getCatalogManager(), catalog):
        j_database = java_class(f"{_CATALOG}.CatalogDatabaseImpl")({}, None)
        j_catalog.createDatabase(database, j_database, True)


def _find(j_catalogs: Java, name: str) -> Java:
    j_description = optional(j_catalogs.getCatalogDescriptor(name))
    if j_description is None or j_description.getConfiguration().toMap().get("type") == _IN_MEMORY:
        return None
    j_catalog = j_catalogs.getCatalog(name).get()
    return None if is_persistent(j_catalog) else j_catalog
