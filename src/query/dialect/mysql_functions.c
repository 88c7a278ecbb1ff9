/* mysql_functions.c: MySQL's functions and operators. plugin.h and call.c explain a row. */
#include "query/dialect/translator.h"

#define NOT_NEGATIVE(n) "CASE WHEN " n " < 0 THEN 0 ELSE " n " END"
#define START "CASE WHEN $2 = 0 OR $2 < -length($1) THEN length($1) + 1 ELSE $2 END"
#define BYTE_START                                                                                           \
    "CASE WHEN $2 = 0 OR $2 < -octet_length($1) THEN octet_length($1) + 1 WHEN $2 < 0 THEN "                 \
    "octet_length($1) + $2 + 1 ELSE $2 END"
#define PAD(side)                                                                                            \
    "CASE WHEN $2 >= 0 AND ($3 <> '' OR $2 <= length($1)) THEN " side "($1, $2::INTEGER, $3) END"
#define WEEK(mode)                                                                                           \
    "CAST(#week(year($1)::VARCHAR, dayofyear($1)::VARCHAR, isodow($1)::VARCHAR, (" mode                      \
    ")::VARCHAR) AS INTEGER)"
#define LN(x) "ln(CASE WHEN " x " > 0 THEN " x " END)"
#define FINITE(x)                                                                                            \
    "CASE WHEN NOT isfinite(" x ") THEN #fail('DOUBLE value is out of range')::DOUBLE ELSE " x " END"
#define DAY_AND_TIME(x) "(day(" x "), " x "::TIME)"
/* MySQL's TIME reaches 838 hours either way, which DuckDB's cannot hold, so it is text. */
#define DURATION(micros) "replace(#clock(#shift((" micros ")::VARCHAR, '-6')), '.000000', '')"
#define MICROS(text) "#micros(" text ")::BIGINT"
/* Text with a date gets a date. */
#define ADD_TIME(op)                                                                                         \
    "CASE WHEN $1 LIKE '____-%' THEN replace(strftime(#datetime($1)::TIMESTAMP " op                          \
    " to_microseconds(" MICROS("$2") "), '%Y-%m-%d %H:%M:%S.%f'), '.000000', '') ELSE " DURATION(            \
        MICROS("$1") " " op " " MICROS("$2")) " END"
#define ITEM_KEYS(array)                                                                                     \
    "list_transform(CAST(CAST(#json_values(#jsonb(" array ")) AS JSON) AS VARCHAR[]), lambda e: "            \
    "#json_key(e))"
/* A period is YYYYMM or YYMM. */
#define MONTHS(period)                                                                                       \
    "((" period " // 100 + CASE WHEN " period " < 7000 THEN 2000 WHEN " period                               \
    " < 10000 THEN 1900 ELSE 0 END) * 12 + " period " % 100 - 1)"
#define CLOCK_PARTS "(hour($1) * 10000 + minute($1) * 100 + second($1))"
#define IN_ZONE(zone)                                                                                        \
    "CASE WHEN " zone " = 'SYSTEM' THEN 'UTC' ELSE regexp_replace(" zone ", '^[-+]', 'GMT\\0') END"

// clang-format off
const dialect_function tr_mysql_functions[] = {
    /* Operators */
    {"&", "uu", "u", "($1 & $2)"},
    {"|", "uu", "u", "($1 | $2)"},
    {"^", "uu", "u", "xor($1, $2)"},
    {"~", "u", "u", "(~ $1)"},
    {"<<", "uu", "u", "CASE WHEN $2 > 63 THEN $1 * 0 ELSE ($1::UHUGEINT << $2::UHUGEINT) & 18446744073709551615::UHUGEINT END"},
    {">>", "uu", "u", "CASE WHEN $2 > 63 THEN $1 * 0 ELSE $1 >> $2 END"},
    {"isnull", "a", "b", "($1 IS NULL)"},

    /* Numbers */
    {"sign", "n", "i", "sign($1)"},
    {"sqrt", "f", "f", "sqrt(CASE WHEN $1 >= 0 THEN $1 END)"},
    {"pow,power", "ff", "f", FINITE("pow($1, $2)")},
    {"exp", "f", "f", FINITE("exp($1)")},
    {"ln,log", "f", "f", LN("$1")},
    {"log", "ff", "f", LN("$2") " / nullif(" LN("$1") ", 0)"},
    {"log2", "f", "f", "log2(CASE WHEN $1 > 0 THEN $1 END)"},
    {"log10", "f", "f", "log10(CASE WHEN $1 > 0 THEN $1 END)"},
    {"sin", "f", "f", "sin($1)"},
    {"cos", "f", "f", "cos($1)"},
    {"tan", "f", "f", "tan($1)"},
    {"asin", "f", "f", "asin(CASE WHEN abs($1) <= 1 THEN $1 END)"},
    {"acos", "f", "f", "acos(CASE WHEN abs($1) <= 1 THEN $1 END)"},
    {"atan", "f", "f", "atan($1)"},
    {"atan,atan2", "ff", "f", "atan2($1, $2)"},
    {"degrees", "f", "f", "degrees($1)"},
    {"radians", "f", "f", "radians($1)"},
    {"rand", "", "f", "random()"},
    {"cot", "f", "f", "cot($1)"},
    {"bit_count", "u", "i", "bit_count($1::HUGEINT)"},
    {"oct", "l", "t", "to_base($1, 8)"},
    {"conv", "ttt", "t", "#radix($*)"},
    {"crc32", "t", "l", "#checksum($1)"},
    {"inet_aton", "t", "l", "CASE WHEN regexp_full_match($1, '\\d+(\\.\\d+){0,3}') THEN list_transform([try_cast(string_split($1, '.') AS UTINYINT[])::BIGINT[]], lambda p: list_reduce(list_append(list_resize(p[:-2], 3, 0), p[-1]), lambda a, b: a * 256 + b))[1] END"},
    {"inet_ntoa", "l", "t", "CASE WHEN $1 BETWEEN 0 AND 4294967295 THEN concat_ws('.', $1 >> 24, ($1 >> 16) & 255, ($1 >> 8) & 255, $1 & 255) END"},
    {"bin", "u", "t", "bin($1)"},
    {"format", "ei", "t", "#grouped(#round($1, (" NOT_NEGATIVE("$2") ")::VARCHAR))"},

    /* Text */
    {"concat", "XX*", "x", "($|)"},
    {"concat", "t*", "t", "($|)"},
    {"concat_ws", "tt*", "t", "concat_ws($*)"},
    {"length,octet_length,char_length,character_length", "X", "l", "octet_length($1)"},
    {"length,octet_length", "t", "l", "strlen($1)"},
    {"char_length,character_length", "t", "l", "length($1)"},
    {"bit_length", "t", "l", "strlen($1) * 8"},
    {"upper,ucase", "t", "t", "replace(upper($1), 'ẞ', 'ß')"},
    {"lower,lcase", "t", "t", "lower($1)"},
    {"left", "Xi", "x", "array_slice($1, 1, " NOT_NEGATIVE("$2") ")"},
    {"substring,substr,mid", "Xi", "x", "array_slice($1, " BYTE_START ", octet_length($1))"},
    {"substring,substr,mid", "Xii", "x", "array_slice($1, " BYTE_START ", " BYTE_START " - 1 + " NOT_NEGATIVE("$3") ")"},
    {"substring,substr,mid", "ti", "t", "substr($1, " START ")"},
    {"substring,substr,mid", "tii", "t", "substr($1, " START ", " NOT_NEGATIVE("$3") ")"},
    {"left", "ti", "t", "left($1, " NOT_NEGATIVE("$2") ")"},
    {"right", "ti", "t", "right($1, " NOT_NEGATIVE("$2") ")"},
    {"substring_index", "tti", "t", "CASE WHEN $2 = '' OR $3 = 0 THEN left($1 || $2, $3 * 0) WHEN $3 > 0 THEN array_to_string(string_split($1, $2)[:$3], $2) ELSE reverse(array_to_string(string_split(reverse($1), reverse($2))[:-$3], reverse($2))) END || left($2, $3 * 0)"},
    {"insert", "tiit", "t", "CASE WHEN $2 < 1 OR $2 > length($1) THEN $1 || left($4, $3 * 0) ELSE left($1, $2 - 1) || $4 || CASE WHEN $3 < 0 THEN '' ELSE substr($1, $2 + $3) END END"},
    {"locate,position", "ww", "l", "strpos($2, $1)"},
    {"locate", "wwi", "l", "CASE WHEN $3 < 1 OR $3 > length($2) + 1 THEN strpos($2, $1) * 0 ELSE strpos(substr($2, $3), $1) + ($3 - 1) * sign(strpos(substr($2, $3), $1)) END"},
    {"instr", "ww", "l", "strpos($1, $2)"},
    {"find_in_set", "ww", "l", "CASE WHEN $1 || $2 IS NOT NULL THEN coalesce(list_position(string_split(nullif($2, ''), ','), $1), 0) END"},
    {"strcmp", "oo", "i", "($1 > $2)::INTEGER - ($1 < $2)::INTEGER"},
    {"replace", "ttt", "t", "replace($1, $2, $3)"},
    {"reverse", "t", "t", "reverse($1)"},
    {"repeat", "ti", "t", "repeat($1, $2)"},
    {"space", "i", "t", "repeat(' ', $1)"},
    {"lpad", "tit", "t", PAD("lpad")},
    {"lpad", "ti", "t", "CASE WHEN $2 >= 0 THEN lpad($1, $2::INTEGER, ' ') END"},
    {"rpad", "ti", "t", "CASE WHEN $2 >= 0 THEN rpad($1, $2::INTEGER, ' ') END"},
    {"rpad", "tit", "t", PAD("rpad")},
    {"btrim", "t", "t", "trim($1, ' ')"},
    {"ltrim", "t", "t", "ltrim($1, ' ')"},
    {"rtrim", "t", "t", "rtrim($1, ' ')"},
    {"btrim", "tt", "t", "regexp_replace(regexp_replace($1, '^(' || regexp_escape($2) || ')*', ''), '(' || regexp_escape($2) || ')*$', '')"},
    {"ltrim", "tt", "t", "regexp_replace($1, '^(' || regexp_escape($2) || ')*', '')"},
    {"rtrim", "tt", "t", "regexp_replace($1, '(' || regexp_escape($2) || ')*$', '')"},
    {"ascii", "t", "i", "('0x0' || left(hex($1), 2))"},
    {"ord", "t", "l", "('0x0' || hex(left($1, 1)))"},
    {"char", "i*", "t", "array_to_string(list_transform([$*], lambda e: chr(e::INTEGER)), '')"},
    {"convert", "t", "t", "$1"},
    {"quote", "t", "t", "coalesce('''' || replace(replace($1, '\\', '\\\\'), '''', '\\''') || '''', 'NULL')"},
    {"hex", "N", "t", "hex((CAST($1 AS HUGEINT) & 18446744073709551615)::UBIGINT)"},
    {"hex", "x", "t", "hex($1)"},
    {"unhex", "t", "x", "try(unhex($1))"},
    {"md5", "x", "t", "md5($1)"},
    {"sha,sha1", "x", "t", "sha1($1)"},
    {"sha2", "xi", "t", "CASE WHEN $2 IN (0, 256) THEN sha256($1) ELSE #fail('SHA2 of that length is not supported') END"},
    {"to_base64", "x", "t", "rtrim(regexp_replace(to_base64($1), '.{76}', '\\0' || chr(10), 'g'), chr(10))"},
    {"from_base64", "t", "x", "try(from_base64(replace($1, chr(10), '')))"},
    {"uuid", "", "t", "CAST(uuid() AS VARCHAR)"},
    {"regexp_like", "tt", "b", "regexp_matches($1, $2)"},
    {"regexp_replace", "ttt", "t", "regexp_replace($1, $2, $3, 'g')"},
    {"regexp_substr", "tt", "t", "regexp_extract($1, $2)"},
    {"regexp_instr", "tt", "l", "CASE WHEN regexp_matches($1, $2) THEN length(regexp_extract($1, '^((?s).*?)(?:' || $2 || ')', 1)) + 1 WHEN $1 || $2 IS NOT NULL THEN 0 END"},
    {"is_ipv4", "t", "b", "coalesce(regexp_full_match($1, '((25[0-5]|2[0-4]\\d|[01]?\\d?\\d)\\.){3}(25[0-5]|2[0-4]\\d|[01]?\\d?\\d)'), FALSE)"},
    {"sleep", "f", "i", "coalesce(sleep_ms(($1 * 1000)::BIGINT)::INTEGER, 0)"},

    /* Times */
    {"now,current_timestamp,localtime,localtimestamp,sysdate", "", "s6", "$0"},
    {"utc_timestamp", "", "s6", "timezone('UTC', $0)"},
    {"curtime,current_time", "", "h6", "$0::TIMESTAMP"},
    {"utc_time", "", "h6", "timezone('UTC', $0)"},
    {"curdate,current_date", "", "d", "$0"},
    {"utc_date", "", "d", "timezone('UTC', $0)"},
    {"date", "d", "d", "$1"},
    {"time", "M", "h", "$1::TIMESTAMP"},
    {"time", "h", "h", "$1"},
    {"timestamp", "s", "s", "$1"},
    {"timestamp", "st", "s", "$1 + to_microseconds(" MICROS("$2") ")"},
    {"year", "m", "i", "year($1)"},
    {"quarter", "m", "i", "quarter($1)"},
    {"month", "m", "i", "month($1)"},
    {"day,dayofmonth", "m", "i", "day($1)"},
    {"year_month", "m", "i", "year($1) * 100 + month($1)"},
    {"hour", "T", "i", "abs(" MICROS("$1") ") // 3600000000"},
    {"minute", "T", "i", "abs(" MICROS("$1") ") // 60000000 % 60"},
    {"second", "T", "i", "abs(" MICROS("$1") ") // 1000000 % 60"},
    {"day_hour", "m", "i", "day($1) * 100 + hour($1)"},
    {"day_minute", "m", "i", "day($1) * 10000 + " CLOCK_PARTS " // 100"},
    {"day_second", "m", "i", "day($1) * 1000000 + " CLOCK_PARTS},
    {"hour_minute", "h", "i", CLOCK_PARTS " // 100"},
    {"hour_second", "h", "i", CLOCK_PARTS},
    {"minute_second", "h", "i", CLOCK_PARTS " % 10000"},
    {"hour", "h", "i", "hour($1)"},
    {"minute", "h", "i", "minute($1)"},
    {"second", "h", "i", "second($1)"},
    {"microsecond", "h", "i", "microsecond($1) % 1000000"},
    {"dayofweek", "m", "i", "dayofweek($1) + 1"},
    {"weekday", "m", "i", "isodow($1) - 1"},
    {"dayofyear", "m", "i", "dayofyear($1)"},
    {"dayname", "m", "t", "dayname($1)"},
    {"monthname", "m", "t", "monthname($1)"},
    {"week", "m", "i", WEEK("0") " % 100"},
    {"week", "mi", "i", WEEK("$2") " % 100"},
    {"weekofyear", "m", "i", "week($1)"},
    {"yearweek", "m", "i", WEEK("2")},
    {"yearweek", "mi", "i", WEEK("$2 | 2")},
    {"last_day", "d", "d", "last_day($1)"},
    {"datediff", "dd", "l", "$1 - $2"},
    {"to_days", "d", "l", "$1 - DATE '1970-01-01' + 719528"},
    {"from_days", "i", "d", "DATE '1970-01-01' + ($1 - 719528)::INTEGER"},
    {"makedate", "ii", "d", "CASE WHEN $2 > 0 THEN make_date($1, 1, 1) + ($2 - 1)::INTEGER END"},
    {"time_to_sec", "T", "l", MICROS("$1") " // 1000000"},
    {"microseconds of", "t", "l", MICROS("$1")},
    {"time of", "l", "t", DURATION("$1")},
    {"time_to_sec", "h", "l", "hour($1) * 3600 + minute($1) * 60 + second($1)"},
    {"sec_to_time", "F", "t", "#clock(#trunc($1::VARCHAR, '6'))"},
    {"sec_to_time", "t", "t", "#clock(#digits($1))"},
    {"maketime", "iiE", "t", "CASE WHEN $2 BETWEEN 0 AND 59 AND #floor($3)::HUGEINT BETWEEN 0 AND 59 THEN #clock(if($1 < 0, '-', '') || #add((abs($1::BIGINT) * 3600 + $2 * 60)::VARCHAR, $3)) END"},
    {"maketime", "iii", "t", DURATION("CASE WHEN $2 BETWEEN 0 AND 59 AND $3 BETWEEN 0 AND 59 THEN ($1::BIGINT * 3600 + if($1 < 0, -1, 1) * ($2 * 60 + $3)) * 1000000 END")},
    {"timediff", "Ms", "t", DURATION("epoch_us($1) - epoch_us($2)")},
    {"timediff", "tt", "t", DURATION("CASE WHEN $1 LIKE '____-%' AND $2 LIKE '____-%' THEN epoch_us(#datetime($1)::TIMESTAMP) - epoch_us(#datetime($2)::TIMESTAMP) WHEN $1 NOT LIKE '____-%' AND $2 NOT LIKE '____-%' THEN " MICROS("$1") " - " MICROS("$2") " END")},
    {"addtime", "St", "s", "$1 + to_microseconds(" MICROS("$2") ")"},
    {"addtime", "tt", "t", ADD_TIME("+")},
    {"subtime", "St", "s", "$1 - to_microseconds(" MICROS("$2") ")"},
    {"subtime", "tt", "t", ADD_TIME("-")},
    {"to_seconds", "s", "l", "floor(epoch($1)) + 62167219200"},
    {"period_diff", "ii", "l", MONTHS("$1") " - " MONTHS("$2")},
    {"period_add", "ii", "l", "(" MONTHS("$1") " + $2) // 12 * 100 + (" MONTHS("$1") " + $2) % 12 + 1"},
    {"unix_timestamp", "", "l", "floor(epoch($0))"},
    {"unix_timestamp", "z", "l", "CASE WHEN epoch($1) >= 0 THEN floor(epoch($1)) END"},
    {"exact unix_timestamp", "z", "p6", "CAST(CASE WHEN epoch_us($1) >= 0 THEN epoch_us($1) END AS DECIMAL(18,0)) * 0.000001"},
    {"from_unixtime", "I", "s0", "to_timestamp(CASE WHEN $1 >= 0 THEN $1 END)"},
    {"from_unixtime", "f", "s/", "to_timestamp(CASE WHEN $1 >= 0 THEN $1 END)"},
    {"convert_tz", "stt", "s", "timezone(" IN_ZONE("$3") ", timezone(" IN_ZONE("$2") ", $1))"},
    {"microseconds between", "ssi", "l", "(epoch_us($2) - epoch_us($1)) // $3"},
    {"months between", "ssi", "l", "(year($2) * 12 + month($2) - year($1) * 12 - month($1) + CASE WHEN $1 <= $2 THEN -(" DAY_AND_TIME("$2") " < " DAY_AND_TIME("$1") ")::INTEGER ELSE (" DAY_AND_TIME("$1") " < " DAY_AND_TIME("$2") ")::INTEGER END) // $3"},

    /* JSON */
    {"json_extract,->", "jt*", "j", "#mysql_extract($*)"},
    {"->>", "jt", "t", "#json_text(#mysql_extract($1, $2))"},
    {"json_value", "jt", "t", "CASE WHEN left(#mysql_extract($1, $2), 1) NOT IN ('{', '[', 'n') THEN #json_text(CASE #mysql_extract($1, $2) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE #mysql_extract($1, $2) END) END"},
    {"json_unquote", "J", "t", "CASE WHEN $1 LIKE '\"%' THEN #json_text($1) ELSE $1 END"},
    {"json_unquote", "t", "t", "CASE WHEN $1 LIKE '\"%\"' THEN #json_text($1) ELSE $1 END"},
    {"json_quote", "t", "t", "to_json($1)::VARCHAR"},
    {"json_valid", "t", "b", "(json_valid($1) AND #json_is_strict($1) = '1')"},
    {"json_type", "j", "t", "CASE WHEN #json_kind($1) <> 'number' THEN upper(#json_kind($1)) WHEN regexp_matches($1, '[.eE]') THEN 'DOUBLE' WHEN $1 IS NOT NULL THEN 'INTEGER' END"},
    {"json_length", "j", "l", "CASE WHEN #json_kind($1) NOT IN ('object', 'array') THEN 1 ELSE json_array_length(#json_values($1)) END"},
    {"json_length", "jt", "l", "CASE WHEN #json_kind(#mysql_extract($1, $2)) NOT IN ('object', 'array') THEN 1 ELSE json_array_length(#json_values(#mysql_extract($1, $2))) END"},
    {"json_keys", "j", "j", "#json_keys($1)"},
    {"json_keys", "jt", "j", "#json_keys(#mysql_extract($1, $2))"},
    {"json_contains", "jj", "b", "(#mysql_contains($1, $2) = '1')"},
    {"json_contains", "jjt", "b", "(#mysql_contains(#mysql_extract($1, $3), $2) = '1')"},
    {"json_contains_path", "jtt*", "b", "list_transform([list_transform([$*][3:], lambda p: #mysql_matches($1, p) <> '[]')], lambda f: CASE lower($2) WHEN 'one' THEN list_bool_or(f) WHEN 'all' THEN list_bool_and(f) END)[1]"},
    {"json_exists", "jt", "b", "(#mysql_matches($1, $2) <> '[]')"},
    {"json_query", "jt", "j", "CASE WHEN left(#mysql_extract($1, $2), 1) IN ('{', '[') THEN #mysql_extract($1, $2) END"},
    {"json_depth", "j", "i", "#json_depth($1)"},
    {"json_overlaps", "jj", "b", "CASE WHEN #json_kind($1) = 'array' AND #json_kind($2) = 'array' THEN list_has_any(" ITEM_KEYS("$1") ", " ITEM_KEYS("$2") ") ELSE #fail('JSON_OVERLAPS of anything but arrays is not supported' || left($1 || $2, 0))::BOOLEAN END"},
    {"json_pretty,json_detailed", "j", "j", "#json_pretty($1)"},
    {"json_merge_patch", "jj", "j", "#json_spaced(json_merge_patch($1::JSON, $2::JSON)::VARCHAR)"},
    {"MEMBER OF", "kj", "b", "(#mysql_contains($2, $1) = '1')"},
    {0},
};
// clang-format on
