"""Take the measurements, and print them as Markdown tables, a row at a time."""

from benchmarks.speed.harness import isolated, measure

TIMED = ["case", "size", "by", "cold", "warm", "peak MiB", "extra MiB", "ratios", "answer"]


def text(cell):
    """Floats are seconds."""
    if isinstance(cell, float):
        return f"{cell:.3g} s" if cell >= 0.9995 else f"{cell * 1000:.3g} ms"
    return "" if cell is None else str(cell).replace("|", "/")


def row(*cells):
    print("|", " | ".join(map(text, cells)), "|", flush=True)


def heading(title, columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def ratios(top, bottom):
    shared = [key for key in ("cold", "warm", "peak") if top.get(key) and bottom.get(key)]
    return ", ".join(f"{key} {top[key] / bottom[key]:.3g}" for key in shared)


def timed(case, sizes, command=False):
    """Print a case's rows, and return how many failed. A peer that meets a limit has not."""
    failures, results = 0, {}
    for size, amount in case.amounts.items():
        if size not in sizes:
            continue
        label = f"{size}: {amount:,}" if amount else size
        try:
            inputs = case.make(amount)
        except Exception as error:
            row(case.name, label, *[""] * 6, f"FAILED to make the input: {error!r}")
            failures += 1
            continue
        ours = results[size] = measure(case.call, inputs)
        if command and "peak" in ours:
            ours |= {"peak": ours["children"], "extra": None}
        growth = ratios(ours, results.get("usual", {})) if size.endswith("x") else ""
        show(case.name, label, "evalkit", ours, growth and f"over usual: {growth}")
        failures += "problem" in ours
        for peer in case.peers:
            if size in peer.sizes:
                theirs = measure(peer.call, inputs)
                ratio = ratios(theirs, ours)
                show(case.name, label, peer.name, theirs, ratio and f"over evalkit: {ratio}")
                failures += "problem" in theirs and "limit" not in theirs
    return failures


def show(name, size, side, result, ratio):
    memory = [result.get(key) for key in ("peak", "extra")]
    memory = [None if mib is None else f"{mib:,.0f}" for mib in memory]
    answer = result.get("problem") or result["answer"]
    row(name, size, side, result.get("cold"), result.get("warm"), *memory, ratio, answer)


def listed(title, columns, job, makers):
    """Print a row for `job(*make())` of each {name: make}, and return how many failed."""
    failures = 0
    heading(title, ["case", *columns])
    for name, make in makers.items():
        try:
            result = isolated(job, *make())
        except Exception as error:
            result = {"problem": f"FAILED to make the input: {error!r}"}
        row(name, *result.get("cells") or [result["problem"]])
        failures += "problem" in result
    return failures
