"""Writes FOLDER/corpus and FOLDER/dictionary for kgen_fuzz_config, from the shipped mappings."""

import json
import re
import sys
from pathlib import Path

SPECS = Path(__file__).resolve().parents[3] / "specs"


def main(folder: Path) -> None:
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    templates = sorted(SPECS.glob("templates/*/*.kgen"))
    words = {"Infinity", "NaN", "null", "true", "false", "8.0", "1e999", '\\"text_config\\":{'}
    vocabulary = (SPECS / "models" / "common" / "vocabulary.json").read_text()
    words |= {f'\\"{word}\\"' for word in re.findall(r'"(\w+)"', vocabulary)}
    for index, path in enumerate(sorted(SPECS.glob("models/*.json"))):
        text = path.read_text()
        words |= {f'\\"{word}\\"' for word in re.findall(r'"([\w./]+)"', text)}
        mapping = json.loads(text)
        if "model_types" not in mapping:
            continue
        config = {"model_type": mapping["model_types"][0], "num_experts_per_tok": 2}
        for rule in mapping.get("values", {}).values():
            if isinstance(rule, dict) and "keys" in rule:
                config[rule["keys"][0]] = rule.get("default", 4)
        flat = json.dumps(config)
        template = templates[index % len(templates)].read_text()
        (corpus / path.stem).write_text(flat)
        (corpus / f"{path.stem}_nested").write_text(json.dumps({"text_config": config}))
        (corpus / f"{path.stem}_mapped").write_text("\0".join([flat, text, template]))
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
