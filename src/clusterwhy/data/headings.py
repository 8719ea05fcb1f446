"""The words of a column's name, and their English where they bear on whether it is about people."""

import re
import unicodedata
from functools import lru_cache

from .limits import MAX_COLUMNS

# Without accents. German, Dutch, Nordic, Romance and Slavic languages, Turkish, Chinese, Japanese and Korean.
_FOREIGN = {
    "customer": "kunde kunden kund klant klanten asiakas cliente klient klienta musteri zakaznik клиент клиента "
    "客户 顧客 お客様 고객",
    "member": "mitglied lid medlem membre miembro socio membro adherent 会员 会員 회원",
    "employee": "mitarbeiter medewerker werknemer employe salarie empleado dipendente funcionario pracownik pracownika "
    "сотрудник сотрудника 员工 社員 직원",
    "patient": "patienten paciente paziente pacjent pacjenta пациент пациента 患者 환자",
    "user": "benutzer nutzer gebruiker utilisateur usuario utente uzytkownik kullanici пользователь 用户",
    "person": "personen personne persona pessoa osoba teilnehmer inhaber titular titulaire",
    "agent": "berater betreuer verkaufer vertreter ansprechpartner vendeur conseiller responsable vendedor asesor "
    "responsavel agente responsabile venditore менеджер 担当者",
    "account": "konto konta rekening compte cuenta conto conta счет счета 账户 口座",
    "name": "naam namn navn nimi nom nombre nome nazwa jmeno isim nama",
    "full": "complet completo vollstandiger volledige",
    "surname": "nachname familienname zuname achternaam efternamn efternavn etternavn sukunimi apellido apellidos "
    "cognome sobrenome apelido nazwisko prijmeni soyad soyadi фамилия фио επωνυμο 姓 姓名 氏名 성명",
    "forename": "vorname voornaam fornamn fornavn etunimi prenom prenoms imie имя отчество ονομα 名前 이름",
    "family": "famille familia",
    "address": "adresse anschrift adres adress osoite direccion domicilio indirizzo endereco morada адрес "
    "地址 住所 주소",
    "street": "strasse straat rue calle rua ulica улица",
    "phone": "telefon telefoon telefono telefone puhelin handy mobil movil celular cellulare portable телефон телефона "
    "电话 手机 電話 전화",
    "email": "courriel correo почта 邮箱 メール",
    "number": "nummer numero numer cislo cod codigo codice номер 号码 编号 番号 번호",
    "brand": "marke merk marque marca marka бренд 品牌",
    "product": "produkt produit producto prodotto produto artikel",
    "company": "firma unternehmen bedrijf entreprise societe empresa azienda",
}
_ENGLISH = {word: english for english, words in _FOREIGN.items() for word in words.split()}
_PARTICLES = frozenset({"de", "del", "du", "des", "d", "la", "l", "do", "da", "di", "dello", "della"})
# The languages of these words put them last, often in one word with the rest. Others would end a word by chance.
_LAST_HEADS = ("name", "naam", "namn", "navn", "nimi", "nummer", "nr", "adresse", "adres", "adress", "telefon")
_COMPOUND = re.compile(f"(.{{3,}}?)({'|'.join(_LAST_HEADS)})")
_UNSPACED = re.compile("|".join(sorted((word for word in _ENGLISH if word[0] >= "\u3040"), key=len, reverse=True)))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).replace("ß", "ss").replace("ı", "i")


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case and without accents."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#|[^\W\dA-Za-z_]+", without_accents(name))
    return [word.lower() for word in words] or [""]


@lru_cache(maxsize=MAX_COLUMNS)
def english_words(name: str) -> tuple[str, ...]:
    """The same in English order, as far as the words are known: "Kundenname" and "nom du client" end in "name"."""
    words = name_words(name)
    starts_with_head = words[0] in _ENGLISH or words[0] == "id" or not _PARTICLES.isdisjoint(words[1:-1])
    if starts_with_head and words[-1] not in (*_LAST_HEADS, "id"):
        words = [word for word in reversed(words) if word not in _PARTICLES]
    return tuple(part for word in words for part in _translate(word))


def _translate(word: str) -> list[str]:
    if word in _ENGLISH:
        return [_ENGLISH[word]]
    if compound := _COMPOUND.fullmatch(word):
        first, last = compound.groups()
        return [_ENGLISH.get(first) or _ENGLISH.get(first.removesuffix("s"), first), _ENGLISH.get(last, last)]
    if found := list(_UNSPACED.finditer(word)):
        rest = word[found[-1].end() :]
        return [*(_ENGLISH[part[0]] for part in found), *filter(None, ["name" if rest in ("名", "명") else rest])]
    return [word]
