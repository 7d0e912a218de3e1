"""The small words of each language that tell where a row or a cue may break. All are in lower case."""

from dataclasses import dataclass
from functools import cache

# opens:   conjunctions and prepositions. A break before one is good, and after one bad.
# leans:   articles, possessives and pronouns that belong with the next word.
# trails:  particles that belong with the word before.
# numbers: numerals in letters, but for those that are articles too.
# links:   what joins two numerals into one.
# parts:   what ties a numeral to its noun, as in "5 per cent" and "3 de mayo".
# titles:  what stands before a name with no capital and no full stop.
WORDS: dict[str, dict[str, str]] = {
    "en": {
        "opens": "and but or nor so because that which who whose when where while if unless until although though than"
        " as in on at to for with without from by into over under through before after about between",
        "leans": "a an the of my your his its our their every very i we he she they",
        "trails": "ago",
        "numbers": "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
        " seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million"
        " billion trillion",
        "links": "and to",
        "parts": "per",
    },
    "de": {
        "opens": "und aber oder sondern denn weil dass daß ob wenn als wie während obwohl damit bevor nachdem bis in im"
        " ins an am ans auf aus bei beim mit nach von vom vor zu zum zur für gegen ohne um durch über unter zwischen"
        " seit wegen trotz",
        "leans": "der die das den dem des ein eine einen einem einer eines kein keine keinen keinem keiner mein meine"
        " meinen meinem meiner dein deine seine seinen seinem seiner ihre ihren ihrem ihrer unser unsere unseren diese"
        " dieser diesen diesem dieses jede jeder jeden jedem jedes sehr",
        "numbers": "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf fünfzehn zwanzig dreißig vierzig fünfzig"
        " sechzig siebzig achtzig neunzig hundert tausend million millionen milliarde milliarden",
        "links": "bis",
        "parts": "pro",
    },
    "nl": {
        "opens": "en maar of want omdat dat als toen terwijl hoewel zodat voordat nadat dan in op aan bij met naar van"
        " voor door over onder tussen zonder tegen uit om tot sinds",
        "leans": "de het een te geen mijn jouw onze hun deze elke ieder iedere zeer heel",
        "trails": "geleden",
        "numbers": "twee drie vier vijf zes zeven acht negen tien elf twaalf vijftien twintig dertig veertig vijftig"
        " zestig zeventig tachtig negentig honderd duizend miljoen miljard",
        "links": "tot",
        "parts": "per",
        "titles": "meneer mevrouw dokter professor",
    },
    "fr": {
        "opens": "et mais ou donc car ni que qui dont où quand lorsque puisque parce si comme qu'il qu'elle qu'on"
        " qu'ils qu'elles à au aux dans en sur sous avec sans pour par chez vers entre depuis pendant avant après"
        " contre",
        "leans": "le la les un une des du de d'un d'une ce cet cette ces mon ma mes ton ta tes son sa ses notre nos"
        " votre vos leur leurs chaque très je tu il elle on ils elles ne me te se",
        "trails": "pas",
        "numbers": "deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize vingt trente"
        " quarante cinquante soixante vingts cent cents mille million millions milliard milliards",
        "links": "et à",
        "parts": "de pour",
        "titles": "monsieur madame mademoiselle docteur professeur maître saint sainte",
    },
    "es": {
        "opens": "y e o u pero sino ni que porque cuando donde mientras aunque si como quien a al en con sin por para"
        " desde hasta hacia entre sobre bajo contra durante según tras",
        "leans": "el la los las lo un una unos unas de del mi mis tu tus su sus nuestro nuestra nuestros nuestras este"
        " esta estos estas ese esa esos esas cada muy no me te se le les nos",
        "numbers": "dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince veinte treinta"
        " cuarenta cincuenta sesenta setenta ochenta noventa cien ciento doscientos trescientos quinientos mil millón"
        " millones",
        "links": "y a",
        "parts": "de por",
        "titles": "señor señora señorita don doña doctor doctora profesor profesora san santa",
    },
    "ca": {
        "opens": "i o però ni que perquè quan on mentre si com a al als en amb sense per pel pels des fins entre sobre"
        " sota contra durant",
        "leans": "el la els les un una uns unes de del dels d'un d'una meu meva seu seva aquest aquesta cada molt no em"
        " et es ens li",
        "numbers": "dos dues tres quatre cinc sis set vuit nou deu vint trenta quaranta cinquanta cent mil milió"
        " milions",
        "parts": "de per",
        "titles": "senyor senyora doctor doctora sant santa",
    },
    "pt": {
        "opens": "e ou mas nem que porque quando onde enquanto embora se como quem em no na nos nas num numa ao aos à"
        " às com sem por pelo pela pelos pelas para desde até entre sobre sob contra durante após",
        "leans": "o a os as um uma uns umas de do da dos das meu minha meus minhas seu sua seus suas nosso nossa este"
        " esta esse essa cada muito não eu",
        "numbers": "dois duas três quatro cinco seis sete oito nove dez onze doze quinze vinte trinta quarenta"
        " cinquenta sessenta setenta oitenta noventa cem cento duzentos trezentos quinhentos mil milhão milhões",
        "links": "e a",
        "parts": "de por",
        "titles": "senhor senhora dom dona doutor doutora professor professora",
    },
    "it": {
        "opens": "e ed o ma né che perché quando dove mentre se come cui a ad al allo alla ai agli alle da dal dalla"
        " dai dalle in nel nello nella nei negli nelle su sul sulla sui sulle con senza per tra fra verso contro"
        " durante dopo",
        "leans": "il lo la i gli le un uno una di del dello della dei degli delle mio mia tuo tua suo sua nostro nostra"
        " questo questa questi queste quel quella ogni molto non mi ti si ci vi",
        "trails": "fa",
        "numbers": "due tre quattro cinque sei sette otto nove dieci undici dodici quindici venti trenta quaranta"
        " cinquanta sessanta settanta ottanta novanta cento mille mila milione milioni miliardo miliardi",
        "links": "e",
        "parts": "di per",
        "titles": "signor signora signorina dottor dottoressa professor professoressa don san santa",
    },
    "ro": {
        "opens": "și şi sau dar iar că să care când unde dacă deși pentru în la pe cu fără din prin despre după până"
        " între sub peste",
        "leans": "un o unui unei niște de al ale cel cea cei cele acest această fiecare foarte nu se își",
        "numbers": "doi două trei patru cinci șase șapte opt nouă zece douăzeci treizeci sută sute mie mii milioane",
        "links": "și",
        "parts": "de la",
        "titles": "domnul doamna doctorul",
    },
    "sv": {
        "opens": "och men eller att som när där om eftersom medan innan än i på till från med utan för av vid över"
        " under efter före mellan genom mot hos",
        "leans": "en ett den de min mitt mina din ditt sin sitt sina hans hennes vår vårt deras varje mycket",
        "numbers": "två tre fyra fem sex sju åtta nio tio elva tolv tjugo trettio fyrtio femtio hundra tusen miljon"
        " miljoner miljarder",
        "titles": "herr fru doktor professor",
    },
    "da": {
        "opens": "og men eller at som når da hvor hvis fordi mens end i på til fra med uden for af ved over under efter"
        " før mellem gennem mod hos om",
        "leans": "en et den de min mit mine din dit sin sit sine hans hendes vores deres hver meget",
        "numbers": "to tre fire fem seks syv otte ni ti elleve tolv tyve tredive fyrre hundrede tusind million"
        " millioner milliarder",
        "titles": "fru doktor professor",
    },
    "no": {
        "opens": "og men eller at som når da hvor hvis fordi mens enn i på til fra med uten for av ved over under etter"
        " før mellom gjennom mot hos om",
        "leans": "en ei et den de å hver hvert veldig",
        "numbers": "to tre fire fem seks sju syv åtte ni ti elleve tolv tjue tretti førti femti hundre tusen million"
        " millioner milliarder",
        "titles": "herr fru doktor professor",
    },
    "fi": {
        "opens": "ja mutta tai vai sekä että koska kun jos vaikka kuin joka jotka mikä jotta ennen ilman",
        "leans": "ei en et emme eivät tämä tuo hyvin erittäin minun sinun hänen meidän heidän",
        "trails": "kanssa jälkeen takia vuoksi mukaan aikana kautta alla päällä edessä takana",
        "numbers": "yksi kaksi kolme neljä viisi kuusi seitsemän kahdeksan yhdeksän kymmenen sata tuhat miljoonaa",
        "titles": "herra rouva tohtori professori",
    },
    "hu": {
        "opens": "és de vagy hogy mert ha amikor ahol aki ami amely mint bár hanem",
        "leans": "a az egy nem minden nagyon",
        "trails": "is után előtt alatt között mellett szerint miatt nélkül felé óta úr",
        "numbers": "két kettő három négy öt hat hét nyolc kilenc tíz húsz harminc száz ezer millió milliárd",
    },
    "pl": {
        "opens": "i a oraz ale lub albo że żeby aby bo ponieważ gdy kiedy gdzie jeśli który która które niż jak w we z"
        " ze na do od o po przy przez dla bez pod nad przed za między u",
        "leans": "nie ten ta te tego tej mój moja moje nasz nasza swój swoje każdy bardzo",
        "trails": "się by temu",
        "numbers": "jeden dwa dwie trzy cztery pięć sześć siedem osiem dziewięć dziesięć dwadzieścia trzydzieści sto"
        " dwieście tysiąc tysiące tysięcy milion miliony milionów",
        "titles": "pan pani pana panu panem doktor profesor",
    },
    "cs": {
        "opens": "a i ale nebo že aby protože když kde pokud který která které než jak v ve z ze na do od o po při přes"
        " pro bez pod nad před za mezi u k ke s",
        "leans": "ten ta tento tato toto můj moje náš naše svůj své každý velmi",
        "trails": "se si by bych jsem jsme jste",
        "numbers": "jeden dva dvě tři čtyři pět šest sedm osm devět deset dvacet třicet sto tisíc milion milionů",
        "titles": "pan paní pana doktor profesor",
    },
    "ru": {
        "opens": "и а но или что чтобы потому если когда где пока хотя как чем который которая которое которые в во на"
        " с со к ко по из от до для без о об при про за под над перед между через у после",
        "leans": "не ни этот эта эти мой моя мои наш наша наши свой свою свои каждый очень я мы он она они",
        "trails": "же ли бы назад",
        "numbers": "один одна два две три четыре пять шесть семь восемь девять десять двадцать тридцать сорок пятьдесят"
        " сто двести триста тысяча тысячи тысяч миллион миллиона миллионов миллиарда миллиардов",
        "titles": "господин госпожа доктор профессор",
    },
    "uk": {
        "opens": "і й та а але або чи що щоб бо якщо коли де поки хоча як ніж який яка яке які в у на з із зі до від по"
        " для без про при за під над перед між через після",
        "leans": "не ні цей ця ці мій моя мої наш наша наші свій свою свої кожен дуже я ми він вона вони",
        "trails": "же ж би б",
        "numbers": "один одна два дві три чотири п'ять шість сім вісім дев'ять десять двадцять тридцять сорок сто"
        " тисяча тисячі тисяч мільйон мільйони мільйонів",
        "titles": "пан пані доктор професор",
    },
    "el": {
        "opens": "και ή αλλά ότι πως που γιατί επειδή όταν αν ενώ όπως σε στο στη στην στον στα στους στις με από για"
        " χωρίς προς μετά πριν μέχρι",
        "leans": "ο η το οι τα τον την τη των ένας μια μία ένα έναν να θα δεν μην κάθε πολύ",
        "trails": "μου σου μας σας",
        "numbers": "δύο τρία τρεις τέσσερα πέντε έξι επτά οκτώ εννέα δέκα είκοσι τριάντα εκατό χίλια χιλιάδες"
        " εκατομμύρια",
        "titles": "κύριος κύριο κυρία",
    },
    "he": {"opens": "של על אל עם את בין לפני אחרי בלי עד כמו אבל או כי אם כאשר אשר כדי", "leans": "לא כל גם רק"},
    "ar": {"opens": "في من إلى على عن مع بين قبل بعد حتى أو لكن ثم لأن أن إن الذي التي", "leans": "لا لم لن قد كل"},
}
# The languages that write an ordinal as "3.".
DOTTED_ORDINALS = ("de", "da", "no", "fi", "hu", "pl", "cs")
# What may stand between two parts of a name, in any language.
_NAME_LINKS = "van von de der den del della di da do dos das du la le las los y zu ten ter bin ibn al el of &"
NAME_LINKS = frozenset(_NAME_LINKS.split())


@dataclass(frozen=True, slots=True)
class Grammar:
    opens: frozenset[str]
    leans: frozenset[str]
    trails: frozenset[str]
    numbers: frozenset[str]
    links: frozenset[str]
    parts: frozenset[str]
    titles: frozenset[str]
    has_dotted_ordinals: bool


@cache
def grammar_of(language: str) -> Grammar:
    """Return a language's words. One that is not listed gets those of English, which its text may quote."""
    code = language.lower().partition("-")[0]
    code = "no" if code in ("nb", "nn") else code
    words = WORDS.get(code, WORDS["en"])
    kinds = ("opens", "leans", "trails", "numbers", "links", "parts", "titles")
    sets = {kind: frozenset(words.get(kind, "").split()) for kind in kinds}
    return Grammar(**sets, has_dotted_ordinals=code in DOTTED_ORDINALS)
