#include "query/guard/guard.h"

#include "query/session_internal.h"

smew_status guard_check(query_statement *s, smew_error *err) {
    query_rights rights = s->session->rights;
    smew_sql_kind kind = s->head.kind;
    if (rights == QUERY_RIGHTS_OWNER) return SMEW_OK;
    bool reads = kind == SMEW_SQL_SELECT || kind == SMEW_SQL_DESCRIBE || kind == SMEW_SQL_SHOW ||
                 kind == SMEW_SQL_UNKNOWN || kind == SMEW_SQL_EMPTY;
    bool changes = kind == SMEW_SQL_INSERT || kind == SMEW_SQL_UPDATE || kind == SMEW_SQL_DELETE ||
                   kind == SMEW_SQL_CREATE || kind == SMEW_SQL_ALTER || kind == SMEW_SQL_DROP ||
                   kind == SMEW_SQL_CALL || kind == SMEW_SQL_BEGIN || kind == SMEW_SQL_COMMIT ||
                   kind == SMEW_SQL_ROLLBACK;
    if ((reads && query_may_read(rights)) || (changes && query_may_change(rights))) return SMEW_OK;
    return err_set(err, SMEW_DENIED, -1, "this token may not run %s", smew_sql_kind_name(kind));
}
