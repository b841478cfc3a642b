import pytest

from stumpwise.errors import InputError


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8", ["é"]),
        ("utf-8", ["Соло", "收入"]),
        ("utf-16", ["收入", "Müller"]),
        ("utf-16-be", ["Müller"]),
        ("cp1252", ["São Paulo"]),
        ("cp1252", ["Größe", "Ångström"]),
        ("cp1252", ["été", "Zoë"]),
        ("gb18030", ["北京", "上海"]),
        ("gb18030", ["男", "女"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Poznań"]),
        ("cp1251", ["Москва", "Пермь", "Казань"]),
        ("cp1254", ["İstanbul", "Eskişehir", "Muğla", "Çorum"]),
        ("cp949", ["서울", "부산", "아니오"]),
        ("big5", ["臺北", "高雄", "新竹", "沒有"]),
        ("cp932", ["東京", "大阪", "いいえ"]),
    ],
)
def test_a_few_words_among_many_digits_are_decoded(read, encoding, words):
    text = "x,word\n" + "".join(f"{n},{word}\n" for n in range(50) for word in words)
    assert read(text.encode(encoding))["word"] == words * 50


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_after_megabytes(read, encoding):
    text = "x,word\n" + f"1,{'a' * 100}\n" * 25_000 + "2,Müller\n"
    assert read(text.encode(encoding))["word"][-1] == "Müller"


def test_the_encoding_can_be_named_and_is_then_held_to(read):
    content = "x,word\n1,привет\n".encode("koi8-r")
    assert read(content, encoding="koi8-r")["word"] == ["привет"]
    with pytest.raises(InputError, match="not utf-8 text"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("cell", ["España", "crème", "£5 off"])
def test_one_western_word_is_not_taken_for_polish(read, cell):
    assert read(f"age,name,country,bought\n1,{cell},a,b\n".encode("cp1252"))["name"] == [cell]


def test_a_guess_at_a_legacy_encoding_is_noted(read, notes):
    read("x,word\n1,Müller\n".encode("cp1252"))
    assert "--encoding" in notes()
    read("x,word\n1,Müller\n")
    assert notes() == ""
