"""Puts `results/reference` into the site. The pages link to it as a git host sees it, which is outside `docs/`."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    for path in sorted((ROOT / "results/reference").rglob("*.*")):
        files.append(File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown, **_):
    return markdown.replace("](../results/reference/", "](results/reference/")
