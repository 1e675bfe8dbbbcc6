// Rolls the library's types up into a file for each entry, and what they share.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';
import ts from 'typescript';

const SPELLED_OUT =
  ts.NodeBuilderFlags.InTypeAlias |
  ts.NodeBuilderFlags.NoTruncation |
  ts.NodeBuilderFlags.MultilineObjectLiterals;

/** No package but zod shapes a public type, and reading the others would take most of the time. */
function createProgram(entries) {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const options = {
    ...ts.convertCompilerOptionsFromJson(config.compilerOptions, '.').options,
    types: [],
    declaration: true,
    emitDeclarationOnly: true,
    noCheck: true,
    // Otherwise an unrelated change can reorder a union, and with it the report.
    stableTypeOrdering: true,
  };

  const host = ts.createCompilerHost(options);

  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  host.resolveModuleNameLiterals = (names, from) =>
    names.map(({ text }) =>
      text.startsWith('.') || text === 'zod'
        ? ts.resolveModuleName(text, from, options, host)
        : { resolvedModule: undefined },
    );

  return ts.createProgram(entries, options, host);
}

/**
 * Schemas and container tokens share their names with types, but are no part of the library. They
 * are left out, as are private members, and a type that is inferred from a schema is spelled out.
 */
function publicOnly(checker) {
  return (context) => (file) => {
    const typeNames = file.statements
      .filter((node) => ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node))
      .map(({ name }) => name.text);

    const isNamesake = (node) =>
      ts.isVariableStatement(node) &&
      typeNames.includes(node.declarationList.declarations[0].name.text);

    const isPrivate = (node) =>
      ts.isClassElement(node) &&
      node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.PrivateKeyword);

    const isInferred = (node) =>
      ts.isTypeReferenceNode(node) && node.typeName.right?.text === 'infer';

    const visit = (node) => {
      if (isNamesake(node) || isPrivate(node)) return undefined;
      if (ts.isImportDeclaration(node) && node.moduleSpecifier.text === 'zod') return undefined;
      if (!isInferred(node)) return ts.visitEachChild(node, visit, context);

      const type = checker.getTypeFromTypeNode(ts.getOriginalNode(node));

      return checker.typeToTypeNode(type, undefined, SPELLED_OUT);
    };

    return ts.visitEachChild(file, visit, context);
  };
}

const declarationOf = (folder, source) => join(folder, source.replace(/\.ts$/, '.d.ts'));

/** Writes the declarations of the entries, and of whatever those refer to. */
function declare(entries, folder) {
  const program = createProgram(entries);
  const transformers = { afterDeclarations: [publicOnly(program.getTypeChecker())] };
  const sources = new Set(entries);

  for (const source of sources) {
    const write = (_name, text) => {
      mkdirSync(dirname(declarationOf(folder, source)), { recursive: true });
      writeFileSync(declarationOf(folder, source), text);

      for (const { fileName } of ts.preProcessFile(text).importedFiles) {
        if (fileName.startsWith('.'))
          sources.add(posix.join(source, '..', fileName).replace(/\.js$/, '.ts'));
      }
    };

    const { emitSkipped } = program.emit(
      program.getSourceFile(source),
      write,
      undefined,
      true,
      transformers,
    );
    if (emitSkipped) throw new Error(`${source} has no declarations. Run npm run typecheck.`);
  }
}

/** `entries` maps the name of each entry to its source. */
export async function buildTypes(entries, outdir) {
  const folder = mkdtempSync(join(tmpdir(), 'berth-types-'));

  try {
    declare(Object.values(entries), folder);

    const bundle = await rollup({
      input: Object.fromEntries(
        Object.entries(entries).map(([name, source]) => [name, declarationOf(folder, source)]),
      ),
      external: /^node:/,
      plugins: [dts()],
    });

    await bundle.write({
      dir: outdir,
      chunkFileNames: 'chunks/shared.d.ts',
      minifyInternalExports: false,
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
