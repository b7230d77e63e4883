"""Finding columns of personal data, whose values must not end up in a model file.

Digits or repeats alone never show it. Nor does a name alone: `telephone` may hold yes and no, and
`email` how often that word occurs.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from nudgenet.features.identifiers import is_whole, names_a_code, plain_name, sample_texts
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, is_dates

_FEW_ROWS = 20  # To a value. A first name that more rows share points to nobody.
_SAMPLE = 500


def _normalized(text: str) -> str:
    """Without accents or other combining marks."""
    decomposed = unicodedata.normalize("NFKD", text)
    return "".join(each for each in decomposed if unicodedata.category(each)[0] != "M")


def _any_of(words: str) -> str:
    """A pattern for these words. An underscore is a space that may be left out."""
    return f"(?:{'|'.join(_normalized(words).split()).replace('_', ' ?')})"


_PEOPLE = _any_of(
    "customer cust client user member patient student employee staff person contact owner holder "
    "cardholder applicant borrower buyer tenant guest passenger driver donor parent guardian "
    "spouse mother father recipient sender respondent participant candidate subscriber "
    "kunden? patienten mitarbeiter cliente paciente paziente usuario empleado utilisateur klant "
    "klienta? клиента пациента 顧客 客户 患者 用户 고객"
)
_QUALIFIERS = _any_of(
    "home work office business private personal primary secondary main alt alternate emergency "
    "billing shipping delivery mailing postal residential street line full bank number num no nr "
    r"nummer numero numer n s de del do da du di of номер 番号 号码 号 번호 \d"
)
_PHONE = _any_of(
    "phone telephone tel mobile mob cell cellphone fax whatsapp msisdn telefon telefono telefone "
    "telefonu telefoon handy rufnummer mobil mobiel movil celular cellulare portable telemovel "
    "puhelin телефона? тел 電話 携帯 电话 手机 전화 휴대폰 फोन मोबाइल هاتف الهاتف"
)
_ID_NUMBER = _any_of(
    "id_number id_no id_num id_card national_id personal_id citizen_id tax_id tax_number "
    "national_insurance social_security ssn nino passport driver?s?_s?_licen[cs]e nhs_number "
    "medical_record mrn (?:credit|debit)_card card_number card_no account_number account_no iban "
    "ip_address aadhaa?r dni nie nif cpf curp cedula pasaporte passaporte passeport passaporto "
    "reisepass (?:personal)?ausweis steuer_id sozialversicherungs? kontonummer securite_sociale "
    "codice_fiscale bsn pesel personnummer kimlik паспорта? снилс инн 身份证 マイナンバー 주민등록"
)
_EMAIL = _any_of("e_mail mail courriel correo correio почта メール 邮箱 이메일 ईमेल")
_FULL_NAME = _any_of(
    f"full_name {_PEOPLE}_s?_name (?:nom|nombre|nome)_(?:du|del|do|de)?_{_PEOPLE} nom_complet "
    "nombre_completo nome_completo vollstandiger_name фио 氏名 姓名 성명"
)
_PART_OF_NAME = _any_of(
    "(?:first|last|given|family|middle|maiden|sur|fore|f|l)_name vorname nachname familienname "
    "prenom nom_de_famille apellidos? cognome sobrenome voornaam achternaam nazwisko фамилия"
)
_ANY_NAME = _any_of("name nom nombre nome naam имя 名前 이름 नाम الاسم")
_ADDRESS = _any_of(
    "address addr adresse anschrift direccion domicilio indirizzo endereco morada adres адрес "
    "住所 地址 アドレス 주소 पता العنوان"
)

_EMAIL_FORM = re.compile(r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d]{2,}")
_PHONE_FORM = re.compile(
    r"""(?: \+[1-9](?:[ ()-]{0,2}\d){9,14} | \+\d{1,3}(?:[ .-]\d{1,4}){3,}  # International.
          | (?:1[ .-])?(?:\(\d{3}\)\ ?\d{3}[ .-]|\d{3}-\d{3}-|\d{3}\.\d{3}\.|\d{3}\ \d{3}\ )\d{4}
          | \(\d\d\)\ ?\d{4,5}[ -]\d{4}
          | (?=(?:\D*\d){10,12}$)\(?0[1-9]\d{0,3}\)?(?:[ ./-]\d{2,8}){1,4}  # With a trunk prefix.
        )(?:\ ?(?:x|ext\.?)\ ?\d+)?""",
    re.VERBOSE,
)
_ID_FORM = re.compile(  # A US social security number, or an IBAN.
    r"\d{3}-\d\d-\d{4}|[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}(?: [A-Z\d]{1,3})?"
)


@cache
def _named(words: str) -> Callable[[str], object]:
    """A test of whether a name is one of these words, with at most whose or which it is."""
    others = f"(?: ?(?:{_PEOPLE}|{_QUALIFIERS})){{0,4}}"
    return re.compile(f"{others} ?{words}{others}").fullmatch


_NAMES_A_NUMBER = {"phone numbers": _PHONE, "identity or account numbers": _ID_NUMBER}


def _share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)


def _is_mostly_email(text: str) -> bool:
    return "@" in text and 3 * sum(map(len, _EMAIL_FORM.findall(text[:300]))) > len(text[:300])


def _by_form(name: str, texts: Sequence[str]) -> str:
    if _share(_is_mostly_email, texts) > 0.2:
        return "email addresses"
    if names_a_code(name):  # A product's code may be grouped like a phone number.
        return ""
    if _share(_PHONE_FORM.fullmatch, texts) > 0.5:
        return "phone numbers"
    return "identity or account numbers" if _share(_ID_FORM.fullmatch, texts) > 0.5 else ""


def _numbers_by_name(name: str, texts: Sequence[str]) -> str:
    lengths = sorted(sum(map(str.isdigit, text[:80])) for text in texts)
    if (usual := lengths[len(lengths) // 2]) < 6:
        return ""
    # `mobile_revenue` is an amount, but no amount is always nine or more digits long.
    is_fixed = usual >= 9 and lengths[len(lengths) // 10] == lengths[-1 - len(lengths) // 10]
    plain = plain_name(_normalized(name))
    for what, words in _NAMES_A_NUMBER.items():
        if _named(words)(plain) or (is_fixed and re.search(rf"(?:^| ){words}(?: |$)", plain)):
            return what
    return ""


def contact_details(name: str, cells: Cells, as_written: Callable[[], Cells]) -> str:
    """What addresses or numbers of people the column holds, if any.

    `as_written` gives some cells before parsing, which reads +14155550100 as a plain number.
    """
    if isinstance(cells, Categorical):
        texts = sample_texts(cells)
        return _by_form(name, texts) or _numbers_by_name(name, texts)
    some = cells[:: len(cells) // _SAMPLE + 1]
    if is_dates(some) or not (some >= 1e5).any() or not is_whole(some):
        return ""
    written = as_written()
    found = _by_form(name, sample_texts(written)) if isinstance(written, Categorical) else ""
    return found or _numbers_by_name(name, sample_texts(as_categorical(some)))


def _is_full_name(text: str) -> bool:
    words = text.split()
    return 2 <= len(words) <= 4 and words[0].istitle() and not any(map(str.isdigit, text))


def names_or_addresses(name: str, cells: Categorical) -> str:
    """What names or addresses of people the column holds, if its own name says that it does."""
    plain, counts = plain_name(_normalized(name)), cells.counts()
    if len(counts) <= 3:  # As yes and no, or home, work and other.
        return ""
    if _named(_FULL_NAME)(plain):
        return "people's names"
    is_rare = counts.sum() <= _FEW_ROWS * np.count_nonzero(counts)
    if is_rare and _named(_PART_OF_NAME)(plain):
        return "people's names"
    if is_rare and _named(_ANY_NAME)(plain) and _share(_is_full_name, sample_texts(cells)) > 0.8:
        return "people's names"
    if _named(f"(?:{_ADDRESS}|{_EMAIL}(?: ?{_ADDRESS})?)")(plain):
        has_numbers = _share(re.compile(r"\d").search, sample_texts(cells)) > 0.5
        return "addresses" if is_rare or has_numbers else ""
    return ""
