import csv
import io
import re

from gec_study.cli.printing import print_table
from gec_study.reports.exhibits import Number, Plot, Table
from gec_study.reports.frame import tidy
from gec_study.reports.output.formats import as_csv, as_markdown, frame_as_csv
from gec_study.reports.output.latex import as_latex
from gec_study.reports.output.page import render_page

TEXT = "=a_b 5% $x$ <script> [y] \\z & 'q' |"
TABLE = Table("t", TEXT, [{"@name": TEXT, ("-set", "F0.5"): Number(-1.5, 0.25)}], [TEXT])


def test_csv_disarms_formulas_and_keeps_numbers():
    assert list(csv.reader(io.StringIO(as_csv(TABLE)))) == [
        ["'@name", "'-set: F0.5", "'-set: F0.5 std"],
        [f"'{TEXT}", "-1.5", "0.25"],
    ]


def test_the_frames_csv_disarms_formulas(awkward):
    cells = [cell for row in csv.reader(io.StringIO(frame_as_csv(tidy(awkward)))) for cell in row]
    assert not [cell for cell in cells if cell.startswith("=")]
    assert any(cell.startswith("'=_<script>") for cell in cells)


def test_latex_and_markdown_escape_their_own_signs():
    escaped = (
        r"=a\_b 5\% \$x\$ \textless{}script\textgreater{} {[}y{]} \textbackslash{}z \& "
        r"'q' \textbar{}"
    )
    assert as_latex(TABLE).count(escaped) == 3
    assert r"& $-$1.50 $\pm$ 0.25 \\" in as_latex(TABLE)
    assert as_markdown(TABLE).count(r"=a\_b 5% \$x\$ \<script\> \[y\] \\z \& 'q' \|") == 3


def test_the_terminal_gets_no_markup_or_control_sequence(capsys):
    print_table(Table("t", "[bold]x\x1b[2J", [{"[red]run": "[/nothing] :smile: \x1b]0;x\x07"}]))
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("[bold]x", "[red]run", "[/nothing] :smile:"))
    assert "\x1b" not in printed


def test_the_page_holds_one_script_and_loads_nothing(awkward, awkward_sections, simulation):
    page = render_page(awkward, simulation.hostile, awkward_sections)
    assert page.count("<script") == 1 and "<ins>=&lt;script&gt;" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))
    links = re.findall(r'href="([^"]*)', page)
    assert all(link.startswith(("#", "http://127.0.0.1:5000/#/runs/")) for link in links)


def test_figures_print_a_name_as_it_is(awkward_sections):
    plots = {e.name: e for s in awkward_sections for e in s.exhibits if isinstance(e, Plot)}
    # Read as a formula, $\x$ would raise here.
    assert plots["per-type"].image("pdf").startswith(b"%PDF")
    labels = [text.get_text() for text in plots["per-type"].figure.legends[0].texts]
    assert labels[1].startswith("=_<script>") and "$\\x$ 5%" in labels[1].replace("\n", " ")
