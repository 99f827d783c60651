def test_compress_and_decompress(run, tmp_path):
    code, out, _ = run("compress", "t.csv", "t.ibx", "--coder", "bzip2")
    assert (code, "by the bzip2 coder" in out) == (0, True)
    assert "pass --force" in run("decompress", "t.ibx", "t.csv")[2]
    assert run("decompress", "t.ibx", "back")[0] == 0
    assert (tmp_path / "back").read_bytes() == (tmp_path / "t.csv").read_bytes()

    (tmp_path / "cut.ibx").write_bytes((tmp_path / "t.ibx").read_bytes()[:-1])
    code, _, err = run("decompress", "cut.ibx", "nothing")
    assert (code, "cut short" in err) == (1, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["back", "cut.ibx", "t.csv", "t.ibx"]


def test_train_score_and_generate(run, tmp_path):
    (tmp_path / "a.txt").write_text(
        "\ufeffone two \x1b[2J\r\n" + "one two \x1b[2J\r\n" * 99, "utf-8"
    )
    assert run("text", "train", "a.txt", "m")[0] == 0
    assert "400 tokens: perplexity 1.0" in run("text", "score", "m", "a.txt")[1]
    out = run("text", "generate", "m", "--prefix", "one", "--length", "2", "--temperature", "0")[1]
    assert out == "one two \\x1b[2J\n"
    (tmp_path / "b.txt").write_bytes(b"caf\xe9")
    assert "--encoding" in run("text", "score", "m", "b.txt")[2]
