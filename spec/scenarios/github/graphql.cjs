// Reads a list of {request, answer} on stdin, and prints the faults of each
// against GitHub's GraphQL schema. The argument is the folder node_modules.
const { readFileSync } = require("node:fs");
const { isDeepStrictEqual } = require("node:util");
const modules = process.argv[2];
const { buildClientSchema, executeSync, parse, validate } = require(`${modules}/graphql`);
const schema = buildClientSchema(require(`${modules}/@octokit/graphql-schema/schema.json`));

// An answer does not name the type of a union's member, so the query's first fragment stands for it.
const typeResolver = (_value, _context, info) =>
  info.fieldNodes[0].selectionSet.selections.find((selection) => selection.typeCondition)?.typeCondition.name.value;

function faults({ request, answer }) {
  const document = parse(request.query);
  const invalid = validate(schema, document);
  if (invalid.length > 0) return invalid.map((error) => error.message);
  // If the answer is right, then asking the query of it gives it back.
  const result = executeSync({ schema, document, typeResolver, rootValue: answer.data, variableValues: request.variables });
  if (result.errors) return result.errors.map((error) => error.message);
  const expected = JSON.stringify(result.data);
  return isDeepStrictEqual(JSON.parse(expected), answer.data) ? [] : [`the answer would be ${expected}`];
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(faults)));
