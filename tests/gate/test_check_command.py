import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import lqrbench

CONFIGS = Path(__file__).parents[2] / "configs"
PLANT = {"label": "p", "A": 0.9, "B": 0.5, "Q": 2, "R": 1}
LABEL = "<b>a&b</b> [bold]_x_|"
BROKEN = """
class Broken:
    def __init__(self, problem, rng, divisor=0): self.divisor = divisor
    def act(self, x): return x * (-1 / self.divisor)
    def observe(self, x, u, x_next): pass
"""


def algorithms(scale=1.0, gain=-0.5):
    return [
        "optimal",
        {"name": "dither", "scale": scale, "label": LABEL},
        {"name": "fixed", "gain": gain, "label": "f"},
    ]


@pytest.fixture
def run(tmp_path):
    def call(**changes):
        config = {"name": "x", "plant": PLANT, "algorithms": algorithms(), "horizon": 400, "seeds": 24}
        return lqrbench.run(config | {"diagnostics": False} | changes, out=tmp_path / "results", jobs=1).path

    return call


@pytest.fixture
def baseline(cli, run, tmp_path):
    path = tmp_path / "gate" / "baseline.json"
    assert cli("check", run(), "--baseline", path, "--update").code == 0
    return path


@pytest.fixture
def check(cli, baseline):
    return lambda results, *options: cli("check", results, "--baseline", baseline, *options)


def test_the_project_passes_its_own_gate(cli, tmp_path):
    result = cli(
        "check", CONFIGS / "ci.yaml", "--baseline", CONFIGS / "ci.baseline.json", "--out", tmp_path, "--jobs", 1
    )
    assert result.code == 0, result.out + result.err
    assert "not in the baseline" not in result.out


def test_unchanged_results_pass_on_the_same_seeds_and_on_others(check, run):
    same, other = check(run()), check(run(seeds={"start": 500, "count": 30}))
    assert (same.code, other.code) == (0, 0)
    assert "Paired on 24 seeds" in same.out
    assert "Not paired" in other.out
    assert "could detect" in other.out
    assert re.search(r"optimal \(oracle\) +0 +0 ", same.out)


def test_the_capped_mean_still_moves_where_a_limit_puts_every_run_past_the_optimal_cost(cli, run, tmp_path):
    def limited(gain):
        plant = {"label": "p", "A": 0.98, "B": 1, "R": 0.01, "input_limit": 0.05}
        return run(plant=plant, algorithms=[{"name": "fixed", "gain": gain, "label": "f"}])

    before = lqrbench.load(limited(-0.9)).runs
    assert (before.score > 400 * before.J_star).all()
    assert cli("check", limited(-0.9), "--baseline", tmp_path / "b.json", "--update").code == 0
    assert "the capped mean has risen" in cli("check", limited(0), "--baseline", tmp_path / "b.json").out


def test_the_baseline_is_short_and_does_not_depend_on_the_configs_order(check, run, baseline):
    first = baseline.read_text()
    assert check(run(algorithms=algorithms()[::-1], seeds=list(range(24))[::-1]), "--update").code == 0
    assert baseline.read_text() == first
    assert len(first) < 3000


def test_a_worse_score_fails_in_every_output_with_its_label_intact(check, run, tmp_path):
    xml, markdown = tmp_path / "out" / "gate.xml", tmp_path / "gate.md"
    result = check(run(algorithms=algorithms(scale=1.3)), "--junit", xml, "--markdown", markdown)
    assert result.code == 1
    assert f"FAIL {LABEL} on p: the score is worse" in result.out
    suite = ElementTree.parse(xml).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert ElementTree.parse(xml).getroot().attrib == suite.attrib
    times = [float(case.get("time")) for case in suite.findall("testcase")]
    assert float(suite.get("time")) == pytest.approx(sum(times), abs=0.002)
    assert sum(times) > 0
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == [LABEL]
    assert r"\<b\>a\&b\</b\> [bold]\_x\_\|" in markdown.read_text()


def test_a_wider_tolerance_or_an_improvement_passes(check, run):
    worse = run(algorithms=algorithms(scale=1.1))
    assert [check(worse, "--tolerance", share).code for share in ("5%", "0.05", "50%", "0.5")] == [1, 1, 0, 0]
    better = check(run(algorithms=algorithms(scale=0.5)))
    assert better.code == 0
    assert "improved" in better.out


@pytest.mark.parametrize("share", ["5", "-1%", "nan", "five"])
def test_an_unclear_tolerance_is_refused(cli, share):
    result = cli("check", "results", "--baseline", "b.json", "--tolerance", share)
    assert result.code == 2
    assert "--tolerance" in result.err


UNSTEADY = """
class Unsteady:
    def __init__(self, problem, rng, share=0): self.gain = 1.0 if rng.random() < share else -0.5
    def act(self, x): return self.gain * x
    def observe(self, x, u, x_next): pass
"""


def test_a_few_runs_that_blow_up_are_named_with_a_command_that_replays_the_worst(cli, run, tmp_path):
    (tmp_path / "unsteady.py").write_text(UNSTEADY)
    baseline, xml, markdown = (tmp_path / name for name in ("b.json", "gate.xml", "gate.md"))

    def results(share):
        return run(
            algorithms=[{"name": f"{tmp_path}/unsteady.py:Unsteady", "label": "my own", "share": share}], horizon=90
        )

    assert cli("check", results(0), "--baseline", baseline, "--update").code == 0
    result = cli("check", path := results(0.15), "--baseline", baseline, "--junit", xml, "--markdown", markdown)
    seeds = lqrbench.load(path).runs.query("score > 1e6").sort_values("score").seed[::-1].tolist()
    assert 2 <= len(seeds) <= 6
    assert result.code == 1
    assert f"FAIL my own on p: {len(seeds)} runs are far worse" in result.out
    assert f"Seeds {', '.join(map(str, seeds[:-1]))} and {seeds[-1]}, the worst first" in result.out
    [command] = (line.strip() for line in result.out.splitlines() if "lqrbench trace" in line)
    assert command in markdown.read_text()
    assert command in ElementTree.parse(xml).find(".//failure").text
    assert f"my own on p, seed {seeds[0]}" in cli(*shlex.split(command)[1:]).out


def test_a_rise_that_passes_is_explained(cli, check, run, baseline):
    content = json.loads(baseline.read_text())
    [entry] = (entry for entry in content["entries"] if entry["algorithm"] == "f")
    entry["scores"][5] /= 30
    entry["scores"][6] /= 3
    baseline.write_text(json.dumps(content))
    result = check(run(), "--tolerance", "1%")
    assert result.code == 0
    assert "the capped mean has risen from" in result.out
    assert "which chance could explain\n  Seeds" in result.out


def test_divergence_that_chance_could_explain_is_named_and_not_called_an_improvement(cli, run, tmp_path):
    (tmp_path / "unsteady.py").write_text(UNSTEADY.replace("1.0 if", "5.0 if"))

    def results(share, start):
        algorithm = {"name": f"{tmp_path}/unsteady.py:Unsteady", "label": "mine", "share": share}
        return run(algorithms=[algorithm], seeds={"start": start, "count": 40})

    baseline = tmp_path / "b.json"
    assert cli("check", results(0, 0), "--baseline", baseline, "--update").code == 0
    content = json.loads(baseline.read_text())
    content["entries"][0]["scores"] = [2 * score for score in content["entries"][0]["scores"]]
    baseline.write_text(json.dumps(content))
    result = cli("check", path := results(0.1, 100), "--baseline", baseline)
    seeds = lqrbench.load(path).runs.query("status == 'diverged'").seed.tolist()
    assert 2 <= len(seeds) <= 4
    assert result.code == 0
    assert f"{len(seeds)} of 40 diverged, against 0 of 40" in result.out
    assert f"more seeds would tell\n  Seeds {', '.join(map(str, seeds[:-1]))} and {seeds[-1]}," in result.out
    assert "improved" not in result.out


def test_divergence_fails(check, run):
    result = check(run(algorithms=algorithms(gain=1.0)))
    assert result.code == 1
    assert "24 of 24 diverged, against 0 of 24" in result.out


def test_a_missing_entry_fails_and_a_new_one_does_not(check, run):
    missing, new = check(run(algorithms=algorithms()[:2])), check(run(algorithms=[*algorithms(), "ce"]))
    assert (missing.code, new.code) == (1, 0)
    assert "f on p: missing" in missing.out
    assert "ce on p: new" in new.out


def test_too_few_seeds_fail(check, run):
    result = check(run(seeds=4))
    assert result.code == 1
    assert "too few seeds" in result.out


def broken(results, run, tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN)
    run(algorithms=[*algorithms(), f"{tmp_path / 'broken.py'}:Broken"])


def broken_in_tuning(results, run, tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN)
    swept = {"name": f"{tmp_path / 'broken.py'}:Broken", "sweep": {"divisor": [0, 2]}}
    run(algorithms=[*algorithms(), swept], tune={"seeds": [100, 101]})


def piece_lost(results, run, tmp_path):
    shutil.rmtree(next((results / "runs").iterdir()))


def interrupted(results, run, tmp_path):
    manifest = results / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"finished": False}))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (broken, "raised an error"),
        (broken_in_tuning, "tuning run"),
        (piece_lost, "unfinished"),
        (interrupted, "unfinished"),
    ],
)
def test_errors_and_unfinished_runs_fail_and_are_never_stored(check, run, baseline, tmp_path, fault, message):
    results, before = run(), baseline.read_bytes()
    fault(results, run, tmp_path)
    for options in ([], ["--update"]):
        result = check(results, *options)
        assert result.code == 1
        assert message in result.out
    assert baseline.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": 300}, "horizon was 400 and is 300"),
        ({"plant": PLANT | {"R": 2}}, "R was 1 and is 2"),
        ({"plant": PLANT | {"label": "q"}}, "plant was p and is q"),
        ({"plant": PLANT | {"noise": {"type": "sub_gaussian"}}}, "noise"),
        ({"plant": PLANT | {"N": 0.1}}, "N was null"),
        ({"plant": PLANT | {"input_limit": 50}}, "input_limit was null"),
        ({"plant": PLANT | {"noise": {"G": [[0.6, 0.8]]}}}, "noise G was null"),
        ({"plant": PLANT | {"prior": {"samples": 30}}}, '"samples": 30'),
        ({"warmup": {"steps": 20}}, "warmup_steps was 50 and is 20"),
        ({"warmup": {"counted": False}}, "counted was true and is false"),
    ],
)
def test_another_plant_horizon_or_protocol_is_refused_by_name(check, run, change, message):
    result = check(run(**change))
    assert result.code == 2
    assert message in result.err


def test_round_off_in_the_plant_is_no_difference(check, run):
    assert check(run(plant=PLANT | {"A": 0.9 + 1e-9})).code == 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: f"<<<<<<< HEAD\n{text}", "merge conflict"),
        (lambda text: text.replace("0.0, 0.0, 0.0, 0.0\n", "0.0\n"), "21 scores for 24 seeds"),
        (lambda text: text.replace("0.0, 0.0, 0.0, 0.0\n", '0.0, 0.0, 0.0, "x"\n'), "scores.23"),
    ],
)
def test_a_damaged_baseline_is_named_and_an_update_mends_it(check, run, baseline, damage, message):
    baseline.write_text(damage(baseline.read_text()))
    result = check(run())
    assert result.code == 2
    assert message in result.err
    assert str(baseline) in result.err
    assert [check(run(), "--update").code, check(run()).code] == [0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"lqrbench_baseline": 99}', "format 99"), ("plant: laplacian\n", "baseline"), ("[]", "not an")],
)
def test_a_newer_format_or_another_file_is_neither_read_nor_replaced(check, run, baseline, text, message):
    baseline.write_text(text)
    for options in ([], ["--update"]):
        result = check(run(), *options)
        assert result.code == 2
        assert message in result.err
    assert baseline.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_reads_the_same(check, run, baseline, encoding):
    baseline.write_text(baseline.read_text(), encoding=encoding, newline="\r\n")
    assert check(run()).code == 0


def test_no_baseline_says_how_to_make_one(cli, run, tmp_path):
    result = cli("check", run(), "--baseline", tmp_path / "none.json")
    assert result.code == 2
    assert "--update" in result.err


def test_an_experiment_that_was_interrupted_while_tuning_is_unfinished(check, run, baseline, tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    before = baseline.read_bytes()
    monkeypatch.setattr("lqrbench.runner.dispatch.compute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(algorithms=[{"name": "fixed", "label": "f", "sweep": {"gain": [-0.4, -0.6]}}], tune={"seeds": [100]})
    for options in ([], ["--update"]):
        result = check(tmp_path / "results", *options)
        assert result.code == 1
        assert "f on p: unfinished" in result.out
    assert baseline.read_bytes() == before
    [folder] = (tmp_path / "results").iterdir()
    with pytest.raises(lqrbench.InputError, match="not been tuned yet"):
        lqrbench.load(folder, partial=True).steps("p", "f", 0)


def test_a_baseline_of_the_old_defaults_is_refused_with_keys_that_make_it_gate_again(cli, run, tmp_path):
    fixtures, baseline = Path(__file__).parents[1] / "fixtures", tmp_path / "old.json"
    old = json.loads((fixtures / "format-1.baseline.json").read_bytes())
    baseline.write_text(json.dumps(old | {"entries": old["entries"][1:]}))
    plant = {"label": "unstable", "A": 2, "B": 1, "Q": 1, "R": 1}
    config = {"algorithms": [{"name": "perturbed_ce", "label": "perturbed_ce", "scale": 0.25}], "horizon": 80}
    refusal = cli("check", run(plant=plant, **config), "--baseline", baseline)
    assert refusal.code == 2
    assert "bounds have changed since" in refusal.err
    keys = yaml.safe_load(refusal.err.partition("these keys:")[2])["unstable"]
    result = cli("check", run(plant=plant | keys, **config), "--baseline", baseline)
    assert "Paired on 3 seeds" in result.out
    assert "+0.0%" in result.out


@pytest.mark.parametrize("name", ["format-1-explicit", "format-2"])
def test_a_stored_baseline_gates_a_config_that_states_its_protocol(cli, run, name):
    """`fixed` skips the warm-up, which format 1 left out of its score. Neither file may ever be written again."""
    baseline = Path(__file__).parents[1] / "fixtures" / f"{name}.baseline.json"
    protocol = {"warmup": {"steps": 50, "gain": -0.4, "excitation": 1}, "bounds": {"norm": 5, "cost": 200}}

    def check(gain):
        algorithms = [{"name": "fixed", "label": "fixed", "gain": gain}]
        seeds = list(range(10))[::-1]
        return cli("check", run(algorithms=algorithms, horizon=200, seeds=seeds, **protocol), "--baseline", baseline)

    same, worse = check(-0.4), check(-0.3)
    assert (same.code, worse.code) == (0, 1)
    assert [line.split()[5:7] for line in same.out.splitlines() if line.startswith("ok")] == [["+0.0%", "+0.0%"]]
