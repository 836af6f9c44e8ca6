"""The two ways in which a claim of the catalog can fail."""


class Wrong(Exception):
    """What a registry holds contradicts the catalog."""


class Unconfirmed(Exception):
    """A registry did not give what it takes to decide."""
