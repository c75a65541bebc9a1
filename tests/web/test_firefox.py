from tests.web.conftest import installed
from tests.web.firefox import END, ENTER, running, wait_for
from tests.web.page import IDS, run_in_python


def test_main_path_with_a_token(serve, index, tmp_path):
    with running(installed("firefox-esr", "firefox"), tmp_path) as firefox:

        def shows(found):
            ids = list(map(str, found["id"]))
            wait_for(lambda: firefox.texts(f"[aria-busy=false] {IDS}"), ids.__eq__)

        firefox.command("Navigate", url=serve(index))
        wait_for(lambda: firefox.texts("#add button"))
        for name, value in (me := {"age": 35, "height": 172}).items():
            firefox.type("#add input", name + ENTER)
            firefox.type(f"[aria-label={name}]", str(value))
        firefox.type("[aria-label='Weight of age']", END)
        shows(found := index.query(me, 8, weights={"age": 100}))
        value = index.predict(me, weights={"age": 100}, interval=0.9)["_prediction"][0]
        wait_for(lambda: firefox.texts("[aria-busy=false] strong"), [f"{value:.1f}"].__eq__)

        firefox.click("tr.neighbour button")
        shows(index.like(found["id"][0], 8, weights={"age": 100, "weight": 0}))
        firefox.command("Back")
        shows(found)
        firefox.command("Refresh")
        shows(found)
        assert len(firefox.texts("svg .neighbour")) == 8
        firefox.click("#copy-python")
        code = wait_for(lambda: firefox.texts("#copied pre")[0])
        assert run_in_python(code)["neighbours"].equals(found)
