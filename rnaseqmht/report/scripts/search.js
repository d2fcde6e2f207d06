// Finding genes from what was typed or pasted.
const withoutVersion = (name) => name.replace(/^(ens[a-z]*\d{6,})\.\d+$/, "$1");

const searchIndex = remembered(() => {
  const byName = new Map();
  ids.forEach((id, gene) => {
    const names = [id, symbols[gene]].map((name) => withoutVersion(name.toLowerCase()));
    for (const name of new Set(names)) byName.get(name)?.push(gene) ?? byName.set(name, [gene]);
  });
  const texts = ids.map((id, gene) => [id, symbols[gene], ...Object.values(annotation).map((values) => values[gene])].join("\n").toLowerCase());
  return { byName, texts };
});

// A list finds whole names only. One word finds the gene of that name, or else any whose names or annotation contain it.
// Returns null for no search, or the `genes` found, the names that are `missing`, and how many `more` contain the word.
function findGenes(query, widely = false) {
  const text = query.trim();
  if (!text) return null;
  const { byName, texts } = searchIndex();
  const named = (name) => byName.get(withoutVersion(name.toLowerCase()));
  const unquoted = (name) => (named(name) ? name : name.replace(/^["']|["']$/g, ""));
  // A name may itself hold a comma or a space, so only what is not a name is split further.
  const split = (pieces, at) => pieces.flatMap((piece) => (named(piece) ? [piece] : piece.split(at).map((part) => unquoted(part.trim()))));
  const cells = split(split([text], /[\r\n\t]+/), /[,;]/), names = [...new Set(split(cells, /\s+/).filter(Boolean))];
  const genes = new Set(names.flatMap((name) => named(name) ?? [])), missing = names.filter((name) => !named(name));
  if (cells.length === 1 && (names.length === 1 || missing.length)) {
    const phrase = text.toLowerCase(), containing = [...texts.keys()].filter((gene) => texts[gene].includes(phrase));
    if (names.length === 1 && genes.size && !widely) return { genes, missing, more: containing.filter((gene) => !genes.has(gene)).length };
    if (containing.length) return { genes: new Set(containing), missing: [] };
  }
  return { genes, missing, isList: names.length > 1 };
}
