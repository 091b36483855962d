"""A small bar chart as SVG. Its colours read on white and on black, so it needs no theme."""

from html import escape

INK, OTHERS, OURS = "#768390", "#8c959f", "#1f7ae0"
PANEL, LABELS, BAR, ROW = 370, 104, 200, 20


def _text(x, y, text, more=""):
    return f'<text x="{x:.0f}" y="{y}" {more}>{escape(text)}</text>'


def _panel(name, values):
    yield _text(0, 0, name, 'font-weight="600"')
    for number, (bot, value) in enumerate(values.items(), 1):
        y, width = ROW * number + 2, max(1, BAR * value / max(values.values()))
        colour, style = (OURS, f'fill="{OURS}" font-weight="600"') if bot == "Threadhand" else (OTHERS, "")
        yield _text(0, y, bot, style)
        yield f'<rect x="{LABELS}" y="{y - 11}" width="{width:.1f}" height="13" fill="{colour}"/>'
        yield _text(LABELS + width + 6, y, f"{value:,.{value < 100:d}f}", style)


def bars(title, names, figures):
    """A panel for each name, two to a row, each with its own scale from zero. `figures` are by bot."""
    height = ROW * (len(figures) + 2)
    parts = [f"<title>{escape(title)}</title>", _text(0, 16, title, 'font-size="15" font-weight="600"')]
    for number, name in enumerate(names):
        parts.append(f'<g transform="translate({number % 2 * PANEL} {46 + number // 2 * height})">')
        parts += [*_panel(name, {bot: found[name] for bot, found in figures.items()}), "</g>"]
    size = 2 * PANEL, 20 + (len(names) + 1) // 2 * height
    frame = 'width="{0}" height="{1}" viewBox="0 0 {0} {1}"'.format(*size)
    style = f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {frame} {style}>', *parts, "</svg>\n"]
    )
