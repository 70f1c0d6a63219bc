"""Secrets go, and what only looks like one stays. Every secret here is made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.text.secrets import MASK, find_secrets, redact

RANDOM = "q7Zk2Vx9Lm4Tb8Rw1Hn6Yc3Jd5Fg0PsA1b2C"
HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"
SHAPES = ["| pass |\n|--|--|\n", "## Passwords\n", "root/", "login a / ", "password?\n", "密码", f"|{RANDOM}", "aB1/"]
SHAPES += [" -p", "login(", "aBcD", "Ab1'", "\nA: pin?", "keypad ", "pins\n \n"]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("пароль: {}", "Tr0pa-7731"),
        ("Пароль от базы: {}, не теряй", "Tr0pa-7731"),
        ("пароль сервера: {}", "ромашка"),
        ("мой пароль {} подходит", "Tr0pa-7731"),
        ("пароль от вики {}", "Tr0pa-7731"),
        ("Новый пароль будет {}, запомни", "Tr0pa-7731"),
        ("Пароль (прод):\xa0{}", "ромашка"),
        ("Password:\n  {}", "Hunter2!x"),
        ("I changed the password to {} today", "hunter22"),
        ("<password>{}</password>", "Hunter2!x"),
        ("pwd: {}", "Summer(2024)x"),
        ("password: {}", "it's4Me!"),
        ("PIN: {}", "483920"),
        ('{{\\"password\\": \\"{}\\"}}', "hunter22"),
        ("CREATE USER a IDENTIFIED BY '{}';", "swordfish"),
        ("redis-cli -a {} ping", "swordfish"),
        ("mongodb://app:{}@db.example.test/app", "p4ss/w0rd"),
        ("https://{}@git.example.test/a", HASH),
        ("client_secret={}", "abcdefghijklm"),
        ("use {} there", "ghp_" + "a" * 36),
        ("пароль — {}", "Tr0pa-7731"),
        ("the password is {} for now", "hunter22"),
        ("the password is {}", "swordfish"),
        ("the password is {} for now", "swordfish"),
        ("The password for the wiki is {}. Keep it.", "dragon"),
        ("I changed the password to {}.", "butterfly"),
        ("the password is '{}' there", "secure"),
        ("Password: {}", "wicked"),
        ("Пароль от вики теперь {}.", "ромашка"),
        ("мой пароль {}", "ромашка"),
        ("the password for the db is {}.", "hunter22"),
        ("- **Password:** {}", "swordfish"),
        ("- **Password**: `{}`", "hunter22"),
        ("| Password | {} |", "hunter22"),
        ('{{"password": "{}"}}', "correct horse battery"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("DB_PASS={}", "p@ss/w0rd"),
        ("login --password {} --host a", "hunter22"),
        ("postgres://app:{}@db.example.test/app", "s3cr@t"),
        ("redis://:{}@db.example.test", "swordfish"),
        ("curl -u ada:{} https://example.test", "hunter22"),
        ("mysql -u root -p{} app", "hunter22"),
        ("sshpass -p {} ssh a", "hunter22"),
        ("Authorization: Bearer {}", "abc123def456ghi789"),
        ("токен: {}", HASH),
        ("https://example.test/?token={}&page=2", "abc123def456"),
        ("Wiki token: {}", "abc123def456"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJa1rXUt/K7MDxNG/bPxRf1CYmadeup"),
        ("use {} there", "ghp_" + RANDOM),
        ("use {} there", "sk-ant-api03-" + RANDOM),
        ("use {} there", "AKIA" + "ABCDEFGH23456789"),
        ("use {} there", "xoxb-" + "1234567890-1234567890-" + RANDOM[:24]),
        ("https://example.test/bot{}/send", "123456789:" + RANDOM[:35]),
        ("use {} there", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2ln"),
        ("use {} there", RANDOM),
        ("use {} there", "SK" + HASH[:32]),
        ("use {} there", HASH[:32] + "-us12"),
        ("use {} there", "sk-or-v1-" + HASH + HASH[:24]),
        ("use {} there", "shpat_" + HASH[:32]),
        ("use {} there", "AIza" + RANDOM[:20] + "-_" + RANDOM[20:33]),
        ("- VPS: 192.0.2.7, root/{}", "qT7#mVx_2Lp+9"),
        ("Grafana: admin / {}", "Winter2027!"),
        ("Login: grace / {}", "Winter2027!"),
        ("面板（admin/{}）", "panel2027"),
        ("密码：{}", "Tr0pa-7731"),
        ("数据库密码是{}，别告诉别人", "Tr0pa-7731"),
        ("- **密钥：** `{}`", HASH),
        ("| Host | User | Password |\n|---|---|---|\n| db1 | app | {} |\n| db2 | app | see the vault |", "hunter22"),
        ("Сервис | Пароль\n--- | ---\nвики | `{}`\n", "Tr0pa-7731"),
        ("| Service | API key |\r\n|---|---|\r\n| maps | {} |\r\n", HASH),
        ("## Passwords\n\n- router: {}\n- NAS: in the vault\n\n## Models\n- main: Qwen3x72B", "Tr0pa-7731"),
        ("**Пароли**\n- вики — {}", "Tr0pa-7731"),
        ("[Interface]\nPrivateKey = {}\nAddress = 10.0.0.2/32", RANDOM + "/abcde+="),
        ("password: {}", "$up3r-S3cret"),
        ("password: {}", "$UPer7man"),
        ("https://crm.example.test/rest/17/{}/", "k3j9x0q2m7v5b1zt"),
        ("https://discord.example.test/api/webhooks/1234567890/{}", RANDOM),
        ("sqlcmd -S db -U sa -P {}", "Maple!Rock42"),
        ("пароль от вайфая в офисе {}", "tigerlily77"),
        ("service,user,password\nnas,bob,{}", "tigerlily77"),
        ("## Пароли\n\n### Дом\n- роутер: {} (до мая)", "tigerlily77"),
        ("- name: DB_PASSWORD\n  value: {}", "tigerlily77"),
        ("New API key:\n```\n{}\n```", HASH),
        ("Passphrase: {}", "correct horse battery staple"),
        ("App password: {}", "qwrt yuip sdfg hjkl"),
        ("App password: {}\r\n", "qwrt yuip sdfg hjkl"),
        ("Passphrase: {}\r\n", "correct horse battery staple"),
        ("Ada: what is the password?\nGrace: {}", "hunter22"),
        ("Q: PIN for the card?\r\nA: {}\r\n", "4471"),
        ("Бот: Пришлите пароль от почты.\nОлег: держи {}", "Metel'2026z"),
        ("Security question: first pet? Answer: {}", "Biscuit"),
        ("The temporary password will be {} until Monday.", "Maple-Rock-7"),
        ("Log in as deploy with {}", "vQ8rTz2mLk"),
        ("use {} to get into the NAS", "Granite_Owl88"),
        ("Secrets\n=======\n\nbroker: {}", "hTrwQpzLkaBNq"),
        ("## Пароли\n- почта — {}\n- владелец: ivanov\n- вики: bitwarden", "ромашка"),
        ("service,user,password\nnas,bob,{}\n", "sprucelane"),
        ('dbPass = "{}"', "sprucelane"),
        ("rootpw {}", "sprucelane"),
        ("Server=db;Password={};", "spruce lane 7"),
        ('Environment="BORG_PASSPHRASE={}"', "green tea at noon"),
        ("Парольная фраза: {}", "синий тюлень везёт лёд"),
        ("TOTP secret: {}", "JBSW Y3DP EHPK 3PXQ"),
        ("Backup codes:\n{0}\n{0}\nPrinted on 2027-01-02", "4471-9920"),
        ("сигнализация снимается кодом {}", "4471"),
        ("padlock combination: {}", "12-34-56"),
        ("门禁码：{}", "4471"),
        ("sshpass -p {} ssh -p 2222 ada@web01", "sprucelane"),
        ("mysql -P 3306 -p{} app", "sprucelane"),
        ("mosquitto_pub -p 8883 -u gw -P {} -t a", "sprucelane"),
        ("ldapsearch -D cn=admin -w {} -b dc=a", "sprucelane"),
        ("7z x a.7z -p{}", "sprucelane"),
        ("gpg --passphrase {} -d a", "sprucelane"),
        ("echo 'bob:{}' | chpasswd", "sprucelane"),
        ("db.example.test:5432:stats:reader:{}", "sprucelane"),
        ('smtp.login("bob", "{}")', "sprucelane"),
    ],
)
def test_a_secret_is_masked_and_nothing_else(template, secret):
    assert redact(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "Wiki token: `shared/WIKI_TOKENS.md`",
        "Wiki token: shared/tokens2",
        "Password: in the team vault",
        "Password: 1Password",
        "Пароль: в сейфе у Грейс",
        "Пароль: `shared/пароли.md`",
        "Password: ~/.config/app/pass2",
        "Password: `DB_PASSWORD`",
        "password=$DB_PASSWORD",
        "password: ${{ secrets.DB }}",
        "password = os.environ['DB']",
        "SSH key: ~/.ssh/id_ed25519",
        "token_file: wiki2027.token",
        "max_tokens: 4096",
        "Reset the password tomorrow; the password is stored elsewhere.",
        "The password was changed on 2027-01-02",
        f"The token bug was fixed in {HASH}",
        f"commit {HASH}",
        "f922f8ec-5f84-48e8-a11e-1e29be72c10e",
        f"https://docs.example.test/d/{RANDOM}/edit",
        f"ssh-ed25519 AAAAC3Nza{RANDOM} ada",
        f"SHA256:{RANDOM}",
        "postgres://app:${PASSWORD}@db/app and http://192.0.2.10:8080/a@b",
        "docker run -u app:staff image",
        "AbstractSingletonProxyFactoryBean2 and task-runner-for-the-nightly-build",
        "tests pass: 120 of 120",
        "primary_key: customer_id2",
        "Ключ проекта: PROJ-1234",
        "Пароль от Office365 лежит в 1Password",
        "Passwords are hashed with Argon2id",
        "The password is 16-character",
        "The password is mandatory. The password is weak. The password is reset. The password is outdated.",
        "Password: unchanged\nPassword: revoked\nPassword: saved",
        "Send the password to Grace. Поменял пароль на роутере. Пароль теперь длиннее.",
        "password_encryption = scram-sha-256\nsecret: AES-256-GCM",
        "[Token theft](/security/T1/initial-access)",
        f"- Budget: 1{RANDOM}-Ab3_x9",
        f"Spreadsheet ID: `{RANDOM}`",
        f"| Name | Doc id |\n|---|---|\n| plan | {RANDOM} |",
        f"PublicKey = {RANDOM}abcdefg=",
        "PASS: listItems",
        "Sheet1!C23, step-2%3A-Deploy, date +%Y%m%dT%H, ssh root@YOUR_VPS_IP, react@18.2.0",
        "Password last changed: March2027",
        "- Password vault: `~/.vault/` <!-- MEMORY.md:214 -->",
        "API_KEY=your-key-here",
        "OPENROUTER_API_KEY=sk-or-v1-xxxxx",
        "token: ghp_" + "x" * 36,
        '"password": "your_password"',
        "| Test | Pass |\n|---|---|\n| login | 1284 |\n| search | skipped |",
        "## Password policy\n- Hash: Argon2id-v19",
        "## Access\n- Wiki token: `shared/WIKI_TOKENS.md`\n- Server: root@192.0.2.10\n- User: Deploy2027",
        "root/admin and admin/settings, user:U02AB3cd9",
        "What is the password?\nGrace: ask Linus",
        "Q: When did the password change?\nA: 2026",
        "Second pass: 14,220 rows; bypass: always",
        "Password reset: DONE\nPassword: unchanged\nПароль: обновлён",
        "Password: minimum twelve characters",
        "Sign in with Office365",
        "Сменил пароль на сервере srv-db02.",
        "ssh -p 2222 ada@web01",
        "mysql -u root -p appdb2027",
        'echo "$DB_PASSWORD" | sudo -S true',
        "Error code 4471; the door code changed in 2026",
        f"example.test/lib v1.4.0 h1:{RANDOM}abcdefg=",
        f"v=DKIM1; k=ed25519; p={RANDOM}abcdefg=",
    ],
)
def test_what_is_no_secret_stays(text):
    assert redact(text) == text


def test_a_private_key_goes_whole_and_keeps_its_lines():
    dashes = "-" * 5
    key = f"{dashes}BEGIN RSA PRIVATE KEY{dashes}\n{RANDOM}/+\nab==\n{dashes}END RSA PRIVATE KEY{dashes}"
    assert redact(f"before\n{key}\nafter") == f"before\n{MASK}\n\n\n\nafter"


@pytest.mark.parametrize(
    "unit", ["a", "password ", "://a:", "eyJ-", "sk-", "token=", "-----BEGIN PRIVATE KEY-----", "1", *SHAPES]
)
def test_repetitive_text_ends(unit):
    assert len(find_secrets(unit * (200_000 // len(unit)))) < 10_000


@given(st.lists(st.sampled_from(["пароль", "password", ":", " ", "\n", "İ", "Tr0pa-7731", "`", "token", RANDOM])))
def test_the_lines_stay(parts):
    assert redact("".join(parts)).count("\n") == parts.count("\n")


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("I need to log in. What is the password?", "hunter22", MASK),
        ("Пришли пароль от роутера.", "вот: Tr0pa-7731", f"вот: {MASK}"),
        ("Which PIN should I use?", "4839", MASK),
        ("What is the password?", "later", "later"),
        ("Which host should I use?", "hunter22", "hunter22"),
    ],
)
def test_a_password_that_is_the_whole_answer_is_not_recorded(memory, root, question, answer, kept):
    session = {"id": "chat", "kind": "direct"}
    for prompt, reply in [("Restart the router", question), (answer, "Done."), ("now check web-01a", "Fine.")]:
        memory.bootstrap_inject(session, prompt)
        memory.turn_end(session, reply)
    record = "".join(path.read_text() for path in root.glob(".openclaw-memory/conversations-v1/**/*.md"))
    assert kept in record
    assert (answer in record) == (answer == kept)
    assert "web-01a" in record
