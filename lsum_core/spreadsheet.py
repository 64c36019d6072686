"""Text for files that people open in a spreadsheet program."""

# The wide forms start a formula in East Asian editions of Excel.
FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def without_formula(cell: str) -> str:
    """Keep a CSV cell from becoming a formula. Quoting does not, but an apostrophe does."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_SIGNS) else cell


def with_formula(cell: str) -> str:
    """Undo `without_formula`, for a file that lsum wrote."""
    return cell[1:] if without_formula(cell[1:]) == cell else cell
