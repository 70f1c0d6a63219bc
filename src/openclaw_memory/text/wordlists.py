"""Words that say nothing about a topic, and forms that a stemmer cannot reach."""

_STOP = """
a about after again all also am an and any are as at be because been before being between both but by can cannot could
did do does doing during each for from had has have having he her here hers herself him himself his how i if in into is
it its itself just many me might more most much must my myself no nor not of on once only onto or other our ours
ourselves over own same shall she should so some such than that the their theirs them themselves then there these they
this those through to too until upon us very was we were what when where whether which while who whom whose why will
with would yet you your yours yourself

а без бы был была были было быть в вам вас ваш ваша ваше ваши ведь во вот все всех всего вы где да для до его ее ей ему
если есть еще же за зачем здесь и из или им их к как какая какие каким каких каков какова каково каковы какого какое
какой каком какому какую кем ко когда кого ком кому которая которого которое которой котором которую которые который
которых кто куда ли либо между меня мне мной мое мои мой моя мы на над нам нами нас наш наша наше нашего нашей нашем
наши наших нашу не него нее ней нем нет ни ним них но ну о об он она они оно от откуда по под после почему при про с
сам свое своего своей своем свои своих свой свою себе себя сколько со та так также такое такой там твой те тебе тебя тем
то того тоже только том тот тут ты у уж уже чего чей чем чему через что чтобы чья эта эти этим этих это этого этой этом
этот эту я
"""
STOP = frozenset(_STOP.split())

_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children
choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forbid:forbade,forbidden
forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung
hear:heard hide:hid,hidden hold:held index:indices keep:kept know:knew,known lead:led learn:learnt leave:left lend:lent
lose:lost make:made man:men mean:meant meet:met mouse:mice overwrite:overwrote,overwritten pay:paid person:people
rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden rise:risen run:ran say:said see:saw,seen seek:sought
sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
steal:stole,stolen stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
tooth:teeth understand:understood wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written

человек:люди,людей,людям,людьми,людях ребенок:дети,детей,детям,детьми,детях,ребенка,ребенку,ребенком год:лет
день:дня,дню,днем,дни,дней,дням,днями,днях время:времени,временем,времена имя:имени,именем,имена,имен
"""
BASE_FORM = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}

SOCIAL = """
afternoon awesome birthday bored bye cheers congrats congratulations cute evening funny goodbye goodnight greetings
haha happy hello hey hi hmm howdy joke laugh lol love lovely morning night sorry thank thanks thx weather weekend wow yo
favourite favorite movie film music song football coffee tea lunch dinner breakfast hungry tired sleep cat dog rain
sunny snow mood feel nice cool great glad appreciate
ахаха благодарю вечер доброе добрый доброй здорово здравствуй здравствуйте извини извините класс круто ночи пока погода
привет приветик прости салют скучно спасибо спс супер утро ура хаха шутка анекдот пошути выходные выходных любимый
люблю фильм кино музыка песня футбол кофе чай обед ужин завтрак устал спать кот кошка собака дождь снег настроение
молодец рад отлично дела
"""
"""Words of small talk."""

REQUEST = """
please pls need must make create prepare run
пожалуйста надо нужно нужен нужна нужны необходимо сделай сделайте подготовь запусти создай помоги
"""
"""Words that make a message a request."""

GO_ON = """
agreed ahead carry confirm continue correct done finish go next no ok okay proceed ready remaining rest resume retry
step sure then yeah yep yes
ага давай далее дальше да готово действуй делай затем ладно нет ок окей осталось подтверждаю продолжай продолжаем
продолжи продолжить сделал сделано следующий хорошо шаг
"""
"""Words by which a person moves a task along."""

EVERYDAY = """
actually always another anything around ask away back bad best better big bit book busy call care chat day ever
every everyone everything fine first fun friend get give go good got guess help home hope hour idea interesting job keep
kind know last late later let life like little long look lot make man maybe mean meet mind minute month name need never
new now oh ok okay old one outside people person plan please pretty put quick quite read ready real really right say see
seem someone something sometimes soon sound start still stuff sure take talk tell thing think time today tomorrow
try two use wait walk want watch way week welcome well wish wonder work world yeah year yes yesterday done next continue
monday tuesday wednesday thursday friday saturday sunday problem question answer alright lose miss
gotta gonna wanna run tonight up down out off set three four five ten half write
большой будет будешь будто буду быстро вечером видеть вообще вопрос время всегда вчера год говорить давай давно делать
делаешь день долго дом друг думать думаешь жизнь завтра знать знаешь знаю зовут идея идти интересно иногда кажется книга
конечно кстати ладно лучше мало месяц минута много могу может можешь можно надо наверное неделя немного нибудь ничего
новый нормально нравится нужен нужно один ок ответ очень первый план плохо подскажи пожалуйста помоги помочь помощь
понял понятно пора потом правда проблема просто работа работать раз расскажи сегодня сейчас сделай сделать скажи сказать
скоро слушай смотреть снова совсем утром хороший хорошо хотеть хочешь хочу час человек понедельник вторник среда четверг
пятница суббота воскресенье дальше готово два три пять напиши
"""
"""Words so common in any conversation that sharing them with a page proves little."""
