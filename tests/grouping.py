"""How well lines were grouped into templates, for the tests and the benchmark."""

from collections import defaultdict


def grouping_accuracy(labels: list[str], template_ids: list[int]) -> float:
    """The share of lines whose template has exactly the lines of their label. Template 0 is always wrong."""
    true_groups, groups = defaultdict(set), defaultdict(set)
    for number, (label, template_id) in enumerate(zip(labels, template_ids, strict=True)):
        true_groups[label].add(number)
        groups[template_id].add(number)
    return sum(len(group) for key, group in groups.items() if key and group in true_groups.values()) / len(labels)
