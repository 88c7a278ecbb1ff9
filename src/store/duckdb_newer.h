/* duckdb_newer.h: the parts of DuckDB's C API that smew uses and that the fetched header, which is older than
 * the library, does not declare. */
#pragma once
#include <duckdb.h>

#ifdef SMEW_OLDER_DUCKDB_HEADER
typedef struct duckdb_config_option *duckdb_config_option;
typedef enum { DUCKDB_CONFIG_OPTION_SCOPE_SESSION = 2 } duckdb_config_option_scope;

duckdb_config_option duckdb_create_config_option(void);
void duckdb_destroy_config_option(duckdb_config_option *option);
void duckdb_config_option_set_name(duckdb_config_option option, const char *name);
void duckdb_config_option_set_type(duckdb_config_option option, duckdb_logical_type type);
void duckdb_config_option_set_default_value(duckdb_config_option option, duckdb_value value);
void duckdb_config_option_set_default_scope(duckdb_config_option option, duckdb_config_option_scope scope);
void duckdb_config_option_set_description(duckdb_config_option option, const char *description);
duckdb_state duckdb_register_config_option(duckdb_connection con, duckdb_config_option option);
duckdb_value duckdb_client_context_get_config_option(duckdb_client_context context, const char *name,
                                                     duckdb_config_option_scope *scope);

typedef struct duckdb_catalog *duckdb_catalog;
typedef struct duckdb_catalog_entry *duckdb_catalog_entry;
typedef enum { DUCKDB_CATALOG_ENTRY_TYPE_TABLE = 1 } duckdb_catalog_entry_type;

duckdb_catalog duckdb_client_context_get_catalog(duckdb_client_context context, const char *name);
void duckdb_destroy_catalog(duckdb_catalog *catalog);
duckdb_catalog_entry duckdb_catalog_get_entry(duckdb_catalog catalog, duckdb_client_context context,
                                              duckdb_catalog_entry_type type, const char *schema,
                                              const char *name);
void duckdb_destroy_catalog_entry(duckdb_catalog_entry *entry);

typedef struct duckdb_file_system *duckdb_file_system;
typedef struct duckdb_file_open_options *duckdb_file_open_options;
typedef struct duckdb_file_handle *duckdb_file_handle;
typedef enum { DUCKDB_FILE_FLAG_READ = 1 } duckdb_file_flag;

duckdb_file_system duckdb_client_context_get_file_system(duckdb_client_context context);
void duckdb_destroy_file_system(duckdb_file_system *files);
duckdb_error_data duckdb_file_system_error_data(duckdb_file_system files);
duckdb_file_open_options duckdb_create_file_open_options(void);
void duckdb_destroy_file_open_options(duckdb_file_open_options *options);
duckdb_state duckdb_file_open_options_set_flag(duckdb_file_open_options options, duckdb_file_flag flag,
                                               bool value);
duckdb_state duckdb_file_system_open(duckdb_file_system files, const char *path,
                                     duckdb_file_open_options options, duckdb_file_handle *out);
int64_t duckdb_file_handle_read(duckdb_file_handle file, void *buffer, int64_t size);
duckdb_error_data duckdb_file_handle_error_data(duckdb_file_handle file);
void duckdb_destroy_file_handle(duckdb_file_handle *file);
#endif
