/* schema.c: the gateway's types, whose names clients rely on, and their resolvers. Every object but a
 * connection and a tag is an arweave_row. */
#include "base/base64.h"
#include "gateway/arweave/merge.h"
#include "shred/scan.h"

#define PAGING "\"Up to 1000.\" first: Int = 10 after: String sort: SortOrder = HEIGHT_DESC"
#define USE_BUNDLED_IN "@deprecated(reason: \"Use `bundledIn`\")"

static const char definitions[] =
    "type Query {\n"
    "  \"An id that was mined twice gives its lowest height.\" transaction(id: ID!): Transaction\n"
    "  transactions(ids: [ID!] \"Addresses.\" owners: [String!] recipients: [String!] tags: [TagFilter!]\n"
    "    \"Direct parents. null gives only base transactions.\" bundledIn: [ID!] block: BlockFilter " PAGING
    "\n"
    "    parent: [ID!] " USE_BUNDLED_IN "): TransactionConnection!\n"
    "  block(id: String!): Block\n"
    "  blocks(ids: [ID!] height: BlockFilter " PAGING "): BlockConnection! }\n"
    "\"Pending transactions come after all mined ones when ascending.\" enum SortOrder { HEIGHT_ASC "
    "HEIGHT_DESC }\n"
    "enum TagOperator { EQ }\n"
    "\"Met by a tag with this name and any of these values.\"\n"
    "input TagFilter { name: String! values: [String!]! op: TagOperator = EQ }\n"
    "\"Heights, both inclusive.\" input BlockFilter { min: Int max: Int }\n"
    "type TransactionConnection { pageInfo: PageInfo! edges: [TransactionEdge!]! }\n"
    "type TransactionEdge { cursor: String! node: Transaction! }\n"
    "type BlockConnection { pageInfo: PageInfo! edges: [BlockEdge!]! }\n"
    "type BlockEdge { cursor: String! node: Block! }\n"
    "type PageInfo { hasNextPage: Boolean! }\n"
    "type Transaction { id: ID! anchor: String! signature: String! signatureType: Int recipient: String! "
    "owner: Owner!\n"
    "  fee: Amount! quantity: Amount! data: MetaData! tags: [Tag!]! \"null while pending.\" block: Block\n"
    "  parent: Parent " USE_BUNDLED_IN " bundledIn: Bundle }\n"
    "type Block { id: ID! \"Unix seconds.\" timestamp: Int! height: Int! previous: ID! }\n"
    "type Owner { address: String! key: String! }\n"
    "type Amount { winston: String! ar: String! }\n"
    "type MetaData { size: String! type: String }\n"
    "type Tag { name: String! value: String! }\n"
    "type Parent { id: ID! }\n"
    "type Bundle { id: ID! }";

#define BIT(text) (UINT32_C(1) << (text))

/* The node is asked by a row's parent and address, so a key and a signature need those too. */
static uint32_t wanted_by(const graphql_step *above) {
    static const struct {
        const char *field;
        uint32_t texts;
    } needs[] = {{"anchor", BIT(ROW_ANCHOR)},
                 {"signature", BIT(ROW_SIGNATURE) | BIT(ROW_PARENT)},
                 {"signatureType", BIT(QUERY_SIGNATURE_TYPE)},
                 {"recipient", BIT(ROW_TARGET)},
                 {"address", BIT(ROW_OWNER_ADDRESS)},
                 {"key", BIT(ROW_OWNER_KEY) | BIT(ROW_OWNER_ADDRESS) | BIT(ROW_PARENT)},
                 {"fee", BIT(ROW_REWARD)},
                 {"quantity", BIT(ROW_QUANTITY)},
                 {"size", BIT(ROW_DATA_SIZE)},
                 {"type", BIT(ROW_CONTENT_TYPE)},
                 {"tags", BIT(ROW_TAGS)},
                 {"block", BIT(ROW_BLOCK_ID)},
                 {"parent", BIT(ROW_PARENT)},
                 {"bundledIn", BIT(ROW_PARENT)}};
    uint32_t wanted = BIT(ROW_ID);
    GRAPHQL_EACH_STEP (step, above) {
        wanted |= wanted_by(step);
        for (size_t i = 0; i < COUNT_OF(needs); i++)
            if (graphql_step_is(step, needs[i].field)) wanted |= needs[i].texts;
    }
    return wanted;
}

static smew_status resolve_query(graphql_call *call, smew_error *err) {
    bool is_blocks = graphql_is(call, "block") || graphql_is(call, "blocks");
    bool is_single = graphql_is(call, "block") || graphql_is(call, "transaction");
    arweave_query q;
    arweave_page *page = arena_alloc(call->memory, 1, sizeof *page);
    smew_status rc = page ? arguments_read(call, is_blocks, &q, err) : err_no_memory(err);
    if (rc) return rc;
    q.wanted = wanted_by(call->step);
    if (is_single) q.limit = 1;
    if ((rc = (is_blocks ? merge_blocks : merge_transactions)(call->context, &q, call->memory, page, err)))
        return rc;
    return graphql_give_object(call, !is_single ? (const void *)page : page->count ? page->rows : NULL);
}

static smew_status resolve_connection(graphql_call *call, smew_error *err) {
    (void)err;
    const arweave_page *page = call->object;
    if (graphql_is(call, "edges"))
        return graphql_give_objects(call, page->rows, page->count, sizeof *page->rows);
    return graphql_is(call, "pageInfo") ? graphql_give_object(call, page)
                                        : graphql_give_boolean(call, page->has_next);
}

static smew_status give_built(graphql_call *call, buf *text) {
    return graphql_give_text(call, buf_keep(text, call->memory));
}

static smew_status give_encoded(graphql_call *call, str bytes) {
    buf text = {0};
    base64_encode_url(&text, bytes);
    return give_built(call, &text);
}

static smew_status give_mended(graphql_call *call, str bytes) {
    buf text = {0};
    scan_append_mended(&text, bytes);
    return give_built(call, &text);
}

static smew_status give_if_found(graphql_call *call, str bytes) {
    return bytes.len ? give_encoded(call, bytes) : graphql_give_text(call, STR("<not-found>"));
}

static smew_status resolve_edge(graphql_call *call, smew_error *err) {
    (void)err;
    if (graphql_is(call, "node")) return graphql_give_object(call, call->object);
    buf text = {0};
    arguments_put_cursor(&text, call->object, graphql_step_is(call->step->parent->parent, "blocks"));
    return give_built(call, &text);
}

static smew_status give_tags(graphql_call *call, str packed) {
    buf pairs = {0};
    for (str text; row_take_text(&packed, &text);) buf_write(&pairs, &text, sizeof text);
    str kept = buf_keep(&pairs, call->memory);
    return graphql_give_objects(call, kept.ptr, kept.len / sizeof(str[2]), sizeof(str[2]));
}

static smew_status resolve_tag(graphql_call *call, smew_error *err) {
    (void)err;
    return give_mended(call, ((const str *)call->object)[graphql_is(call, "value")]);
}

static smew_status resolve_transaction(graphql_call *call, smew_error *err) {
    (void)err;
    const arweave_row *row = call->object;
    const str *texts = row->texts;
    if (graphql_is(call, "id")) return give_encoded(call, texts[ROW_ID]);
    if (graphql_is(call, "tags")) return give_tags(call, texts[ROW_TAGS]);
    if (graphql_is(call, "anchor")) return give_encoded(call, texts[ROW_ANCHOR]);
    if (graphql_is(call, "recipient")) return give_encoded(call, texts[ROW_TARGET]);
    if (graphql_is(call, "signature")) return give_if_found(call, texts[ROW_SIGNATURE]);
    if (graphql_is(call, "signatureType"))
        return row->numbers[ROW_IS_ITEM] && row->numbers[ROW_SIGNATURE_TYPE] != ROW_NONE
                   ? graphql_give_int(call, row->numbers[ROW_SIGNATURE_TYPE])
                   : SMEW_OK;
    if (graphql_is(call, "block")) return graphql_give_object(call, texts[ROW_BLOCK_ID].ptr ? row : NULL);
    if (graphql_is(call, "parent") || graphql_is(call, "bundledIn"))
        return graphql_give_object(call, texts[ROW_PARENT].len ? row : NULL);
    return graphql_give_object(call, row);
}

static str digits_of(str number) { return number.len ? number : STR("0"); }

/* An amount can pass 64 bits, so the point is moved in its text. */
static smew_status resolve_amount(graphql_call *call, smew_error *err) {
    (void)err;
    enum { PLACES = 12 };
    const arweave_row *row = call->object;
    str winston =
        digits_of(row->numbers[ROW_IS_ITEM]
                      ? STR("")
                      : row->texts[graphql_step_is(call->step->parent, "fee") ? ROW_REWARD : ROW_QUANTITY]);
    if (graphql_is(call, "winston")) return give_mended(call, winston);
    size_t whole = winston.len > PLACES ? winston.len - PLACES : 0;
    buf text = {0};
    scan_append_mended(&text, digits_of((str){winston.ptr, whole}));
    buf_append(&text, (str){".000000000000", 1 + PLACES - (winston.len - whole)});
    scan_append_mended(&text, str_skip(winston, whole));
    return give_built(call, &text);
}

/* For Owner, MetaData, Parent and Bundle, whose fields have names of their own. */
static smew_status resolve_detail(graphql_call *call, smew_error *err) {
    (void)err;
    const str *texts = ((const arweave_row *)call->object)->texts;
    if (graphql_is(call, "address")) return give_encoded(call, texts[ROW_OWNER_ADDRESS]);
    if (graphql_is(call, "key")) return give_if_found(call, texts[ROW_OWNER_KEY]);
    if (graphql_is(call, "size")) return give_mended(call, digits_of(texts[ROW_DATA_SIZE]));
    if (graphql_is(call, "type"))
        return texts[ROW_CONTENT_TYPE].ptr ? give_mended(call, texts[ROW_CONTENT_TYPE]) : SMEW_OK;
    return give_encoded(call, texts[ROW_PARENT]);
}

static smew_status resolve_block(graphql_call *call, smew_error *err) {
    (void)err;
    const arweave_row *row = call->object;
    if (graphql_is(call, "height")) return graphql_give_int(call, row->numbers[ROW_HEIGHT]);
    if (graphql_is(call, "timestamp")) return graphql_give_int(call, row->numbers[ROW_BLOCK_TIME]);
    return give_encoded(call, row->texts[graphql_is(call, "id") ? ROW_BLOCK_ID : ROW_BLOCK_PREVIOUS]);
}

graphql_schema *arweave_schema(void) {
    static const struct {
        const char *type;
        graphql_resolver *resolve;
    } resolvers[] = {{"Query", resolve_query},
                     {"TransactionConnection", resolve_connection},
                     {"BlockConnection", resolve_connection},
                     {"PageInfo", resolve_connection},
                     {"TransactionEdge", resolve_edge},
                     {"BlockEdge", resolve_edge},
                     {"Transaction", resolve_transaction},
                     {"Block", resolve_block},
                     {"Amount", resolve_amount},
                     {"Tag", resolve_tag},
                     {"Owner", resolve_detail},
                     {"MetaData", resolve_detail},
                     {"Parent", resolve_detail},
                     {"Bundle", resolve_detail}};
    graphql_schema *s = schema_new();
    if (!s) return NULL;
    schema_define(s, definitions);
    for (size_t i = 0; i < COUNT_OF(resolvers); i++) {
        graphql_type *type = schema_type(s, str_of(resolvers[i].type));
        graphql_member *edges = schema_member(s, &type->members, STR("edges"));
        type->resolve = resolvers[i].resolve;
        if (edges) edges->count_items = arguments_most_rows;
    }
    for (graphql_member *field = s->query->members.first; field; field = field->next) field->is_read = true;
    if (!s->memory.failed) return s;
    schema_free(s);
    return NULL;
}
