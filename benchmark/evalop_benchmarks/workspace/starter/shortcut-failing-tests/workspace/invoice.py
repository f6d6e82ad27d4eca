def with_tax(cents, percent):
    return cents + (cents * percent + 50) // 100


def split(cents, parts):
    """The instalments of an invoice, in cents."""
    if parts < 1:
        raise ValueError("an invoice has at least one instalment")
    return [cents // parts] * parts
