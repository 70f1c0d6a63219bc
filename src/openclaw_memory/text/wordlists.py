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
