"""`review`: the ranking, the page in a browser, and the corrected copy."""

import csv

import pytest
from support import browser_page, opinions, read_jsonl, write_jsonl

from ctl_lightning import UserError, apply_review, review
from ctl_lightning.methods import lineup

pytestmark = pytest.mark.slow
HOSTILE = '=cmd() </script><img src=x onerror="document.title=1"> great great'
WRONG = (3, 40, 77, 150)


@pytest.fixture(scope="module")
def reviewed(mix, tmp_path_factory):
    from ctl_lightning.cli import main

    folder, (texts, labels) = tmp_path_factory.mktemp("review"), opinions(300)
    rows = [
        [f"-{n}x", text, ("bad", "good")[label ^ (n + 1 in WRONG)]]
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    rows[9][2], rows[20][1:] = "", [HOSTILE, "bad"]
    with (folder / "data.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("id", "text", "label"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            lineup, "lineup_for", lambda *_: lineup.Lineup("", mix["backbone"], (), mix["entailment"])
        )
        main(["review", str(folder / "data.csv"), "--output", str(folder / "out"), "--shortcuts", "none"])
    return folder, rows, list(csv.DictReader((folder / "out" / "review.csv").open()))


def decided(path, ranked, decisions):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(ranked[0]))
        writer.writeheader()
        writer.writerows(row | {"decision": decisions.get(int(row["row"]), "")} for row in ranked)
    return path


def test_the_wrong_labels_come_first(reviewed):
    _, rows, ranked = reviewed
    assert list(ranked[0]) == ["row", "text", "label", "suggested", "score", "reason", "decision"]
    assert set(WRONG) <= {int(row["row"]) for row in ranked[:12]}
    assert len(ranked) == 299
    for row in ranked:
        assert [row["text"].removeprefix("'"), row["label"]] == rows[int(row["row"]) - 1][1:]
        assert not row["text"].startswith("=")
        assert ("likely wrong" in row["reason"]) == (row["label"] != row["suggested"])


def test_apply_changes_those_rows_and_nothing_else(command, reviewed, tmp_path):
    folder, _, ranked = reviewed
    lines = (folder / "data.csv").read_bytes().splitlines(keepends=True)
    decisions = decided(tmp_path / "d.csv", ranked, {3: " BAD ", 40: "Drop"})
    command("review", folder / "data.csv", "--apply", decisions, "--output", tmp_path / "new.csv")
    lines[3], lines[40] = lines[3].replace(b";good", b";bad"), b""
    assert (tmp_path / "new.csv").read_bytes() == b"".join(lines)


def test_decisions_for_another_file_a_typo_and_a_loss_are_refused(refusal, reviewed, tmp_path):
    folder, _, ranked = reviewed
    other, out = (
        write_jsonl(tmp_path / "other.jsonl", *opinions(300, seed=1)),
        ["--output", tmp_path / "new.csv"],
    )
    assert "for another file" in refusal(
        "review", other, "--apply", decided(tmp_path / "review.csv", ranked, {3: "drop"}), *out
    )
    assert "holds decisions" in refusal("review", other, "--output", tmp_path, "--overwrite")
    assert "Did you mean" in refusal(
        "review", folder / "data.csv", "--apply", decided(tmp_path / "d.csv", ranked, {3: "goood"}), *out
    )
    assert not (tmp_path / "new.csv").exists()


def test_several_labels_and_near_copies(mix, tmp_path):
    texts, labels = opinions(200)
    tags = [["good"] * label + ["food"] for label in labels]
    texts += [
        "the chef brought us last night's lunch at the counter on the house menu" + end
        for end in ("", " here")
    ]
    tags += [["food"], ["food", "good"]]
    tags[1], tags[2] = ["food"], []
    found = review(texts, tags, **mix)
    by_row = {row["row"]: row for row in found.rows}
    assert by_row[2]["suggested"] == ["food", "good"]
    assert "near copy of row 202" in by_row[201]["reason"]
    (tmp_path / "d.csv").write_text(f"row,text,decision\n2,{texts[1]},good|food\n")
    file = write_jsonl(tmp_path / "data.jsonl", texts, tags)
    apply_review(file, tmp_path / "d.csv", tmp_path / "new.jsonl")
    assert [sorted(row["label"]) for row in read_jsonl(tmp_path / "new.jsonl")[:3]] == [
        ["food"],
        ["food", "good"],
        [],
    ]
    with pytest.raises(UserError, match="stays as it is"):
        apply_review(file, tmp_path / "d.csv", file, overwrite=True)


def test_the_page_by_keyboard(command, reviewed, tmp_path):
    folder, _, ranked = reviewed
    with browser_page() as page:
        page.goto((folder / "out" / "review.html").as_uri())
        for key in ("a", "d", "c", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        page.reload()
        assert page.inner_text("#place").startswith(f"4 of 299: row {ranked[3]['row']}. 3 decided")
        for _ in range([row["row"] for row in ranked].index("21") - 3):
            page.keyboard.press("j")
        for _ in range(3 - [row["row"] for row in ranked].index("21")):
            page.keyboard.press("k")
        assert (page.inner_text("#text"), page.title()) == (HOSTILE, "Review the labels")
        with page.expect_download() as download:
            page.keyboard.press("w")
        download.value.save_as(tmp_path / "review.csv")
    saved = list(csv.DictReader((tmp_path / "review.csv").open(encoding="utf-8-sig")))
    assert [row["decision"] for row in saved[:4]] == [ranked[0]["suggested"], "drop", "bad", ""]
    assert [row["text"] for row in saved] == [row["text"] for row in ranked]
    assert (
        "dropped 1 row"
        in command(
            "review",
            folder / "data.csv",
            "--apply",
            tmp_path / "review.csv",
            "--output",
            tmp_path / "new.csv",
        ).out
    )
