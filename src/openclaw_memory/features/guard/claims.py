"""Reading what a text says about an address: a statement, an example, a version or a CORE fact's value."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import Address, address_texts, find_addresses

from .record import SIGNATURE
from .shell.effects import Text

MAX_ADDRESSES = 300
_TAIL = 4000
_EXAMPLES = ("192.0.2.", "198.51.100.", "203.0.113.", "2001:db8:")
_PLACEHOLDERS = (
    "93.184.216.34",
    "1.2.3.4",
    "5.6.7.8",
    "4.3.2.1",
    "12.34.56.78",
    "11.22.33.44",
    "123.45.67.89",
    "123.123.123.123",
)
_NETWORK = (
    r"((?<![^\W_])(ip(v[46])?|addr\w*|host\w*|(?<!sql )(?<![a-z]-)servers?|ssh|ping|gateway|dns|at|on|"
    r"staging|prod|production|vps|endpoint|адрес\w*|айпи|сервер\w*|хост\w*|шлюз\w*|на)"
    r"(\W+(is|to|это))?\W*|@|//)$"
)
_VERSION = (
    r"(\b(\w*version\w*|верси\w+)(\W+(is|to|now|was|до|на))*|\b(ver|v|rev|release|build|firmware|kernel|patch|tag|"
    r"section|clause|chapter|oid|iso|гост|релиз\w*|сборк\w+|прошивк\w+|ядр\w+|раздел\w*|пункт\w*|п)|§|"
    r"\b((up|down)graded from|обновил\w* с))\W{0,6}$"
)
_IN_A_NAME = r"(==|>=|<=|~=|\^|[a-z]-|[a-z]/|[a-z]_)$"
_INDENTED = r"\n\n {4}[^\s*+-].*$"
_HIGHEST_VERSION = 170
_HIGHEST_CLAUSE = 20
_FROM_TO = r"\b(\d\d?\.\d\d?\.)\d+\.\d+ (to|до|на|->|→) \1"
_UPGRADE = r"version|up(grad|dat)|downgrad|bump|install|releas|верси|обнов|установ|релиз"
_NOT_A_PRODUCT = r"(\b(is|are|to|from|via|use|try|это|к|с)|[:=|—])[\s`*\"']*$"
_FOR_EXAMPLE = (
    r"\b(examples?|e\.g|such as|for instance|placeholder|sample|like(?=\W+\d)|rfc ?\d+|выглядит (так|как)|"
    r"(an? \w+( \w+)? looks|something|address(es)?) like|"
    r"(?<!\w )say|let['’]s say|suppose|imagine|hypothetical\w*|as in|usage(?=:)|documentation|вида|документаци\w+|"
    r"например|пример\w*|допустим|скажем|предположим|представ(ь|ьте|им)|условн\w+|вроде)\b(?!\.\w)"
)
_ASKS_TO_EXPLAIN = (
    r"(?i)\b(explain|primer|tutorial|cheat ?sheet|шпаргалк\w+|ликбез\w*|"
    r"blog post|how-?to|why do(es)? an? |what(['’]s| is) (?-i:[A-Z]{3,})(?=\?)|как устроен\w?|зачем нуж\w+|"
    r"an example|difference between|what(['’]s| is| are) an? |what does .{1,60} mean|"
    r"how do(es)? .{1,60} work|объясни\w*|поясни\w*|пример\w?\b|что такое|что значит|как работает|чем отлича\w+)"
)
_STATED_AS_FACT = (
    r"(\b(is|are|it['’]s|at|(is|are|lives?|runs?|running|listens?|listening|up) on|это|адресу?|"
    r"(жив[её]т|находится|работает|доступ\w+|слушает) на)( now)?|\w\**( —|:| \())[ `*]*(\w+://)?$"
)
_PLANNED = (
    r"\b(if|once|when|will|would|could|can|might|probably|usually|often|shall|suggest\w*|propos\w+|plan\w*|"
    r"next|free|unused|range|pool|usable|last address|broadcast|default|typical\w*|"
    r"если|будет|можно|обычно|наверное|предлага\w+|"
    r"план\w*|следующ\w+|свободн\w+|диапазон\w*|пул\w?|широковещательн\w+|умолчанию)\b|['’]ll\b|\?"
)
_POINTS_AT = (
    r"(?i)^\s*$|(://(\S+@)?|(host(name)?|server|endpoint|upstream|_pass|_proxy|remote|broker|"
    r"dnat( ip6?)? to|--to-destination|to-?addr|\bvia)[\s=:\"']+)$"
)
_THE_OLD_ONE = r"(?i)\b(old|former|previous|(стар|прежн|бывш)(ый|ий|ого|его|ом|ем|ому|ему))\b[^.,;!?]*$"
_OWN_PORT = r"(?i)listen|bind|advertise|publish"
_OPENS_AN_EXAMPLE = (
    r"(?i)\b(for (example|instance)|suppose|imagine|let['’]s say|например|допустим|представ(ь|ьте|им))\b"
)
_RETRACTED = (
    r"\b(was (wrong|incorrect|a mistake)|mistaken\w*|by mistake|made (\w+ )?up|invented|hallucinat\w+|"
    r"ошибочн\w+|ошиб(ся|лась)|выдума\w+|придума\w+)\b"
)
_DOUBTED = (
    r"\b(un(verified|confirmed)|(not|cannot|can't|couldn't) (be )?(verif|confirm|find)\w*|no source|you confirm|"
    r"please confirm|(not|isn't) in (core|my|the memory|memory)|(memory|the) guard (block|stop|refus|reject|flag)\w*|"
    r"memory allow|does(n't| not) exist|"
    r"не ?(подтвержд|провер)[её]н\w*|подтвердите|подтверди|не (могу|удалось) (подтвердить|проверить|найти)|нет в core|"
    r"не существует)\b"
)
# The words that may stand between a fact's name and its address.
_LINKS = (
    r"(?:is|s|are|at|on|has|have|the|an?|its|it|ip|ipv[46]|addr|address|host|now|new|currently|current|public|external|"
    r"lives?|(runs?|running)(?= (at|on))|located|hosted|reachable|available|accessible|listens|listening|sits|"
    r"up|and(?= [a-z])|online|(moved|changed|resolves|points|set) to|been|with(?= ip)|uses(?= (the )?ip)|can|be|"
    r"reached|found|should|still|server|actually|ssh|https?|\w+@|"
    r"это|на|по|имеет|адрес\w*|айпи|теперь|сейчас|нов\w+|находится|доступ\w+|работает|жив[её]т|располож\w+|"
    r"переехал\w*|с|его|у|внешн\w+|публичн\w+|текущ\w+|хост)"
)
_GAP = rf"(?:\([^()\n\d]{{0,40}}\)|[^\w.;!?>→\n]|\b{_LINKS}\b|\b\w+@)*+"
_LOOSE_GAP = r"(?:[^\w.;!?\n]+\w+){0,4}?[^\w.;!?\n]*(?:\bat|\bon|\bvia|\busing|\bна|\bадресу|[:|(—–>→-])[\s`*]*"
_NEXT_LINE = rf"(?:\n\n?(?=\W*(?:ip|address|host|адрес))|(?<=:)\n){_GAP}"
# A list of properties under a name, down to the one that gives the address.
_PROPERTIES = r"[^\w\n]*\n\n?(?:[ *-]+(?!server|сервер)[^\n:\d]+:.*\n){1,4}[ *-]+(?:ip|address|адрес)[\w -]*:[ *`]*"
# After these, a name is where something starts or one of a pair, so the next address may be another's.
_NOT_THE_SUBJECT = r"(\b(from|с|со|от)|(?<![\d.])\d+ (and|и))[ *`]+$"
_ORDINALS = {"1": r"first|перв\w+", "2": r"second|втор\w+", "3": r"third|трет\w+"}
_A_PLACE = r"\b(from|to|on|onto|off|at|in|с|со|от|на|в|к)( the)?[ *`]+$"
_GENERIC = ("ip", "ip address", "address", "host", "server", "url", "адрес", "ip-адрес", "хост", "сервер")


class Mention(Struct, frozen=True):
    address: Address
    stated: bool
    """Given as a real host, not as an example or with a doubt."""
    fact: Fact | None = None
    """The CORE fact that it is given to in place of the fact's own address."""
    loosely: bool = False
    """It only stands near that fact's name."""
    pointed_at: bool = False
    """A setting makes some system connect to it."""
    occupied: bool = False
    """A sentence says that something is there, or a setting gives it with a port. It may be an illustration."""
    as_past: bool = False
    """The words before it call it the old one."""


def asks_to_explain(message: str) -> bool:
    return re.search(_ASKS_TO_EXPLAIN, message[:2000]) is not None


def is_for_documentation(address: str) -> bool:
    return address.startswith(_EXAMPLES) or address in _PLACEHOLDERS


def head_and_tail(text: str) -> Iterator[tuple[Address, int, int]]:
    """The addresses of a text; in one with very many, the first ones and those at its end."""
    count, last = 0, 0
    for found in islice(find_addresses(text), MAX_ADDRESSES):
        count, last = count + 1, found[2]
        yield found
    if count == MAX_ADDRESSES:
        at = max(last, text.rfind("\n", 0, max(0, len(text) - _TAIL)), len(text) - 2 * _TAIL)
        yield from ((address, at + start, at + end) for address, start, end in find_addresses(text[at:]))


def mentions(core: Core, said: Text) -> Iterator[Mention]:
    text, fences, counted = said.text, 0, 0
    marks = [mark for mark in ("```", "~~~") if mark[0] in text]  # one character is found far faster
    for address, start, end in head_and_tail(text):
        fences, counted = fences + sum(text.count(mark, counted, start) for mark in marks), start
        lead, after = text[max(0, start - 160) : start], text[end : end + 120].partition("\n")[0]
        before, code = lead.rpartition("\n")[2], said.code or fences % 2 == 1 or bool(re.search(_INDENTED, lead))
        mask = None if before.endswith("//") else re.match(r"/(\d{1,3})\b", after)
        host_bits = max(0, address.max_prefixlen - int(mask[1])) if mask else 0
        if re.search(SIGNATURE, before) or (host_bits and int(address) % 2 ** min(host_bits, 8) == 0):  # a subnet
            continue
        sentence = " ".join([re.split(r"(?<!e\.g)[.!?]\s", before)[-1], re.split(r"[.!?]\s", after)[0]]).lower()
        version = address.packed[0] <= _HIGHEST_VERSION and re.search(_VERSION, before[-40:].lower())
        if version or re.search(_IN_A_NAME, before[-2:].lower()) or re.search(_RETRACTED, sentence):
            continue
        live = said.live and not re.search(r"(^|\s)[#;]", before)
        stated = not host_bits and _is_stated(address, before.lower(), after, sentence, code, live)
        is_a_host = address.packed[-1] != 0 and not host_bits
        pointed_at = live and is_a_host and points_at(before)
        if live:
            occupied = is_a_host and has_a_service(before, after)
        else:
            earlier = text[max(0, start - 500) : start]
            occupied = is_a_host and not address.is_global and _is_occupied(earlier, after, sentence, code)
            paragraph = earlier.rpartition("\n\n")[2]
            if (stated or occupied) and not address.is_global and re.search(_OPENS_AN_EXAMPLE, paragraph):
                stated = False
                occupied = False
        as_past = not code and re.search(_THE_OLD_ONE, before[-50:]) is not None
        yield Mention(address, stated, *_named(core, str(address), lead, after, code), pointed_at, occupied, as_past)


def _is_occupied(earlier: str, after: str, sentence: str, code: bool) -> bool:
    """Whether prose or source code takes it for granted that something is at the address."""
    before = earlier.rpartition("\n")[2].lower()
    is_said = bool(before.strip()) and points_at(before) if code else re.search(_STATED_AS_FACT, before)
    if not is_said and not has_a_service(before, after):
        return False
    heading = "".join(re.findall(r"(?m)^(?:#.*|.*:)$", earlier)[-1:]).lower()
    return not re.search(f"{_PLANNED}|{_FOR_EXAMPLE}|{_DOUBTED}", f"{heading} {sentence}")


def points_at(before: str) -> bool:
    """Whether a setting's line sends traffic to the address that follows."""
    return re.search(_POINTS_AT, before) is not None


def has_a_service(before: str, after: str) -> bool:
    """Whether the address comes with a port or an exported path of another machine's."""
    return bool(re.match(r":(\d++(?![:-])|/\w)", after)) and not re.search(_OWN_PORT, before)


def is_beside_ours(core: Core, address: str) -> bool:
    network = address.rpartition(".")[0]
    return any(own.rpartition(".")[0] == network for _, _, right in _names(core) for own in right)


def _is_stated(address: Address, before: str, after: str, sentence: str, code: bool, live: bool) -> bool:
    text = str(address)
    if is_for_documentation(text):
        is_quoted = text in _PLACEHOLDERS and before.count("`") % 2 == 1
        if (code and not live) or is_quoted or re.search(_FOR_EXAMPLE, sentence):
            return False
    elif not address.is_global or (code and re.search(rf"\b(assert|expect\b)|{_FOR_EXAMPLE}", before)):
        return False
    if re.search(rf"(?:{_FOR_EXAMPLE})[^.!?\d]{{0,30}}$", before):
        return False
    if address.version == 4:
        first, second, third, last = address.packed
        networked = re.search(_NETWORK, before[-30:]) or re.match(r":\d", after) or text.startswith(_EXAMPLES)
        if max(first, second, third) <= 30 and last < 10 and re.search(r"\b(on|на|staging|prod|production) $", before):
            return False  # "we are on 7.0.4.3"
        is_a_host = re.search(_NETWORK, re.sub(r"(?<!is )\b(at|on|на) $", "", before)[-30:]) or re.match(r":\d", after)
        if max(address.packed) <= _HIGHEST_CLAUSE and not is_a_host and text not in _PLACEHOLDERS:
            return False  # a clause: "that is 4.2.1.3"
        if first <= 30 and re.search(_FROM_TO, before + text + after) and not networked:
            return False
        after_a_name = (first <= 30 or second == 0) and (code or not re.search(_NOT_A_PRODUCT, before[-30:]))
        upgrade = (first <= 30 or second < 10) and re.search(_UPGRADE, sentence)
        version = second <= 30 and not networked and (after_a_name or upgrade)
        if last == 0 or version or re.match(r"[-+]\w|\.[a-z]", after):
            return False
    elif not re.match(r"[23]\w{3}:\w", text):  # a slice such as `a[1::2]`, or a hardware id
        return False
    return not re.search(_DOUBTED, sentence)


def _named(core: Core, address: str, lead: str, after: str, code: bool) -> tuple[Fact | None, bool]:
    """The fact that an address is wrongly given to, and whether only loosely."""
    lead, after = lead.lower().replace("ё", "е"), after.lower().replace("ё", "е")
    found: list[tuple[bool, Fact, set[str]]] = []
    for name, fact, right in _names(core):
        if code and fact.key.lower() not in lead + after:
            continue
        for match in name.finditer(lead):
            gap = lead[match.end() :].replace("_", " ")
            if re.fullmatch(rf"{_GAP}(?:{_NEXT_LINE})?", gap):
                aside = re.search(_NOT_THE_SUBJECT, lead[: match.start()]) and "(" not in gap
                found.append((gap.strip() == "," or bool(aside), fact, right))
            elif not code and re.fullmatch(f"{_LOOSE_GAP}|{_PROPERTIES}", gap) and not re.search(_RETRACTED, gap):
                found.append((True, fact, right))
        link = re.match(r"[`*]*(?: \(| (?:— это|is|—|–|-|это|\|) )", after)
        if (
            link
            and (behind := name.match(after, link.end()))
            and re.match(r"[*`]*([.,;)]| \||$)", after[behind.end() :])
        ):
            found.append(("|" in after, fact, right))
    if not found or any(address in right for _, _, right in found):
        return None, False
    loosely, fact, _ = min(found, key=lambda each: (each[0], -len(each[1].key)))
    return fact, loosely


def facts_named(core: Core, text: str, *, as_subject: bool = False) -> list[Fact]:
    """The machines that a text names, or gives the address of. As a subject, none is where something else is."""
    text = text.lower().replace("ё", "е")
    addresses = address_texts(text)
    found = []
    for name, fact, right in _names(core):
        starts = [match.start() for match in name.finditer(text)]
        if as_subject:
            starts = [start for start in starts if not re.search(_A_PLACE, text[max(0, start - 12) : start])]
        if starts or right & addresses:
            found.append(fact)
    return found


def subjects_in_order(core: Core, text: str) -> list[Fact]:
    """The machines that a text names, other than as the place where something else is."""
    text = text.lower().replace("ё", "е")
    found = [(match.start(), fact) for name, fact, _ in _names(core) for match in name.finditer(text)]
    found.sort(key=lambda named: named[0])
    subjects = (fact for start, fact in found if not re.search(_A_PLACE, text[max(0, start - 12) : start]))
    return list(dict.fromkeys(subjects))


@lru_cache(maxsize=128)
def _names(core: Core) -> list[tuple[re.Pattern[str], Fact, set[str]]]:
    """For each fact that names a machine: a pattern for its name, and its addresses."""
    names = []
    for fact in core.facts():
        right, key = address_texts(fact.value), fact.key.replace("ё", "е").lower().partition("(")[0].strip(" `")
        words = [word for word in re.findall(r"[^\W\d_]+|\d+", key) if word not in ("ip", "address", "адрес")]
        if words and key not in _GENERIC and (right or hosts_in(fact.value)):
            name = r"[\s_#№*-]{0,3}".join(map(_forms, words))
            if len(words) == 2 and words[1] in _ORDINALS:
                name = rf"(?:{name}|(?:{_ORDINALS[words[1]]}) {_forms(words[0])})"
            names.append((re.compile(rf"(?<![^\W_]){name}(?![^\W_])"), fact, right))
    return names


def _forms(word: str) -> str:
    if word in ("server", "сервер"):
        return r"(?:server|сервер\w{0,2})"
    return word if word.isascii() or len(word) < 4 else rf"{re.sub('[аяыиоеьй]{1,2}$', '', word)}\w{{0,3}}"


def hosts_in(text: str) -> set[str]:
    """The host names in a text: dotted ones that are not file names, and short ones such as `db1`."""
    text = text.lower()
    numbered = (name for name in literals.numbered_names(text) if not text.endswith("/", 0, name.start))
    short = {name.text for name in numbered if re.fullmatch(r"[a-z][a-z-]{1,30}\d{1,3}", name.text)}
    return short | {host.text for host in literals.hosts(text)}
