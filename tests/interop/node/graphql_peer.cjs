// graphql-js and graphql-http as judges of an endpoint: node graphql_peer.cjs verdicts|audits URL [TOKEN]
const graphql = require("graphql");
const { auditServer } = require("graphql-http");

const [task, url, token] = process.argv.slice(2);

function send(target, options = {}) {
  return fetch(target, { ...options, headers: { ...options.headers, authorization: `Bearer ${token}` } });
}

async function ask(body) {
  const reply = await send(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  return reply.json();
}

let seed = 20260102;
const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
const pick = (items) => items[below(items.length)];
const slip = () => below(60) === 0;
const some = (most, make) => Array.from({ length: 1 + below(most) }, make);

const ODD_VALUES = [
  "null",
  "1",
  "2147483648",
  "1.5",
  '"text"',
  "true",
  "NOPE",
  "[]",
  "{}",
  "[[1]]",
  "$nowhere",
  "01",
  '"\\x"',
];
const SCALARS = {
  Int: "3",
  Float: "2",
  Boolean: "false",
  ID: "7",
  BigInt: '"12"',
  Decimal: '"1.5"',
  Date: '"2026-01-02"',
  DateTime: '"2026-01-02T03:04:05Z"',
};

// Mostly valid, with a slip of some kind here and there.
function makeDocument(schema) {
  const variables = [];
  const fragments = [];

  function variable(type) {
    const name = `$v${slip() ? 0 : variables.length}`;
    const declared = below(8)
      ? String(type)
      : pick([`${graphql.getNullableType(type)}`, `${graphql.getNullableType(type)}!`, `[${type}]`, "Query", "Int"]);
    variables.push(`${name}: ${declared}${below(3) ? "" : ` = ${value(type, 9)}`}`);
    return name;
  }

  function value(type, depth) {
    const inner = graphql.getNullableType(type);
    const isCustom =
      graphql.isScalarType(graphql.getNamedType(type)) && !graphql.isSpecifiedScalarType(graphql.getNamedType(type));
    if (slip() && !isCustom) return pick(ODD_VALUES); // only smew knows what its own scalars take
    if (depth < 9 && below(5) === 0) return variable(type);
    if (graphql.isListType(inner))
      return below(4) ? `[${some(2, () => value(inner.ofType, depth + 1))}]` : value(inner.ofType, depth + 1);
    if (graphql.isEnumType(inner)) return pick(inner.getValues()).name;
    if (graphql.isScalarType(inner)) return SCALARS[inner.name] ?? pick(['""', '"a\\u00e9"', '"""b\n"""']);
    return `{${pairs(Object.values(inner.getFields()), depth + 1)}}`;
  }

  function pairs(members, depth) {
    const chosen = members.filter((member) =>
      graphql.isNonNullType(member.type) ? !slip() : depth % 9 < 4 && below(members.length + 1) === 0,
    );
    if (slip() && chosen.length) chosen.push(chosen[0]);
    return chosen.map((member) => `${slip() ? "odd" : member.name}: ${value(member.type, depth)}`).join(" ");
  }

  function directives() {
    if (slip()) return pick(["@odd", "@skip", "@deprecated", "@skip(if: true) @skip(if: true)"]);
    return below(8)
      ? ""
      : `@${pick(["skip", "include"])}(if: ${value(new graphql.GraphQLNonNull(graphql.GraphQLBoolean), 0)})`;
  }

  function selection(type, depth) {
    const on = slip() ? pick(["Query", "Int", "Odd", "PageInfo"]) : type.name;
    if (below(8) === 0 && depth < 5)
      return `... ${below(2) ? `on ${on}` : ""} ${directives()} ${selections(type, depth + 1)}`;
    if (below(8) === 0 && depth < 5) {
      const index = fragments.push("") - 1;
      fragments[index] = `fragment F${slip() ? 0 : index} on ${on} ${selections(type, depth + 1)}`;
      return slip() ? pick(["__typename", "...F0", "...F9"]) : `...F${index} ${directives()}`;
    }
    const field = pick(Object.values(type.getFields()));
    const result = graphql.getNamedType(field.type);
    if (depth > 6 || below(12) === 0) return slip() ? "__schema { description }" : "__typename";
    const given = pairs(field.args, 0);
    const alias = below(3) ? "" : `k${below(12)}:`;
    const nested =
      graphql.isObjectType(result) !== slip()
        ? graphql.isObjectType(result)
          ? selections(result, depth + 1)
          : "{ a }"
        : "";
    return `${alias} ${slip() ? "odd" : field.name}${given && `(${given})`} ${directives()} ${nested}`;
  }

  const selections = (type, depth) => `{ ${some(2, () => selection(type, depth)).join(" ")} }`;
  const body = selections(schema.getQueryType(), 0);
  if (slip()) variables.push("$unused: Int");
  const extra = slip()
    ? pick(["{ __typename }", "query Q { __typename }", "query R { __typename }", "type T { a: Int }", "}"])
    : "";
  const text = `query ${below(2) ? "Q" : ""} ${variables.length ? `(${variables})` : ""} ${body} ${fragments.join("\n")} ${extra}`;
  const cut = below(text.length);
  return slip() ? text.slice(0, cut) + text.slice(cut + 1) : text;
}

function firstFault(schema, text) {
  try {
    return graphql.validate(schema, graphql.parse(text))[0]?.message;
  } catch (error) {
    return error.message;
  }
}

async function verdicts() {
  const options = {
    specifiedByUrl: true,
    directiveIsRepeatable: true,
    schemaDescription: true,
    inputValueDeprecation: true,
    oneOf: true,
  };
  const schema = graphql.buildClientSchema((await ask({ query: graphql.getIntrospectionQuery(options) })).data);
  graphql.assertValidSchema(schema);
  const outcome = { schema: graphql.printSchema(schema), valid: 0, invalid: 0, differences: [] };
  for (let round = 0; round < 60; round++) {
    // An operation that is not there is reported only once the document has passed, and nothing then runs.
    const batch = Array.from({ length: 50 }, () => ({ query: makeDocument(schema), operationName: "Absent" }));
    (await ask(batch)).forEach(({ errors: [first] }, i) => {
      const fault = firstFault(schema, batch[i].query);
      outcome[fault ? "invalid" : "valid"]++;
      if (first.message.includes("Absent") === Boolean(fault))
        outcome.differences.push([batch[i].query, fault, first.message]);
    });
  }
  return outcome;
}

async function audits() {
  return (await auditServer({ url, fetchFn: send })).map(({ name, status, reason }) => ({ name, status, reason }));
}

({ verdicts, audits })[task]().then((outcome) => console.log(JSON.stringify(outcome)));
