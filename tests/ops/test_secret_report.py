"""What `doctor` lists as looking like a secret."""


def test_the_fingerprints_of_code_are_no_secret_and_the_text_beside_them_is(solo):
    repo = solo.repository("api", "git@example.com:acme/api.git")
    (repo / "auth.py").write_text("def save_session(user):\n    key = user.id\n    return key\n")
    note = solo.at(repo).add("Sessions", "They are in Redis.", files="auth.py#save_session")
    assert solo.vault.secrets() == []
    solo.vault.edit(note.path, append="DB_PASSWORD=tr0ub4dor-and-3")
    (found,) = solo.vault.secrets()
    assert "DB_PASSWORD" in solo.read(note.path).split("\n")[found.line - 1]
