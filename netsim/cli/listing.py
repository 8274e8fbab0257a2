import typer


def list_all() -> None:
    """Show the bundled scenarios, the installed plug-ins and classifiers, and what can be reproduced."""
    from netsim.policy import registry
    from netsim.scenario.classifiers import CLASSIFIERS
    from netsim.scenario.forecasters import FORECASTERS
    from netsim.scenario.source import bundled
    from netsim.tools.reproduce import NAMES

    sections: dict[str, dict[str, str]] = {"Scenarios": {}, "Downlink policies": {}, "Uplink policies": {}}
    for name, path in bundled().items():
        sections["Scenarios"][name] = path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
    for name, targets in registry.registered().items():
        package, *inner = targets[0].partition(":")[0].split(".")
        title = f"{inner[0].capitalize()} policies" if package == "netsim_policies" else f"Policies from {package}"
        clash = f"Registered twice: {' and '.join(targets)}" if len(targets) > 1 else ""
        sections.setdefault(title, {})[name] = clash or registry.summary(targets[0])
    controllers = registry.registered("controller")
    sections["Controllers"] = {name: registry.summary(targets[0]) for name, targets in controllers.items()}
    sections["Forecasters"] = FORECASTERS
    sections["Classifiers"] = CLASSIFIERS
    sections["To reproduce"] = NAMES
    width = max(len(name) for entries in sections.values() for name in entries)
    blocks = [
        "\n".join([title, *(f"  {name:{width}}  {text}" for name, text in entries.items())])
        for title, entries in sections.items()
    ]
    typer.echo("\n\n".join(blocks))
