"""How people say lasting things about themselves in English. Clauses arrive in lower case."""

from __future__ import annotations

from .wording import Rule

ADVERB = (
    r"(?:(?:also|really|actually|currently|now|still|just|absolutely|totally|definitely|generally"
    r"|strongly|truly"
    r"|honestly|simply|personally|recently|finally|much|very|quite|severely|highly|deathly|extremely"
    r"|seriously"
    r"|mildly|slightly|super|so|strictly|kind of|a bit|a little|particularly|especially|do|typically|always"
    r"|usually|mostly|fully|badly|completely|officially|happily|tend to|already|\w+ly) ){0,3}"
)
NO = r"(?P<no>not |no longer |never )?"
AM = (
    rf"{ADVERB}(?:am|have (?:always )?been|have become|became|turned out to be|was diagnosed "
    rf"as) {ADVERB}{NO}{ADVERB}"
)
DO = rf"{ADVERB}(?P<no>do not |no longer )?{ADVERB}"
HAVE = (
    rf"{DO}(?:have got|have developed|have had|have|got|developed|suffer from|(?:was|have been) "
    r"diagnosed with) "
)
NEVER = rf"{ADVERB}(?:do not|(?:can )?(?:no longer|never)|cannot|will not|refuse to|try not to) {ADVERB}"
A = r"(?:an? )?"
V = r"(?P<v>.+)"
FROM_NOW = r"(?:from now on|going forward|in (?:the )?future|from here on(?: out)?|henceforth|by default)"
LANGUAGES = (
    "english|chinese|mandarin|cantonese|spanish|french|german|japanese|korean|portuguese|italian|russian"
)
PEOPLE = (
    r"wife|husband|partner|spouse|\w*friends?|mom|mum|mother|dad|father|parents?|sons?|daughters?|kids?|child"
    r"|children|baby|brother|sister|aunt|uncle|cousin|niece|nephew|grand\w+|boss|manager|colleagues?"
    r"|coworkers?"
    r"|neighbou?rs?|roommate|clients?|customers?|guests?|family|team|fiancee?|dog|cat|doctor|teacher"
    r"|character"
)
DIETS = r"vegan|vegetarian|pescatarian|pescetarian|halal|kosher|keto|paleo|plant[- ]based"
FREE = r"gluten|dairy|lactose|nut|sugar|soy"
ILLS = (
    r"(?:type [12] )?diabet(?:es|ic)|asthma(?:tic)?|co?eliac(?: disease)?|hypertension|epilep(?:sy|tic)"
    r"|adhd|gout"
    r"|(?:high|low) (?:blood \w+|cholesterol)|[\w']+ (?:disease|disorder|syndrome|condition)|chronic \w+"
    r"(?: pain)?"
    r"|arthritis|dyslexi[ac]|colou?r[- ]?blind|deaf|hard of hearing|visually impaired|migraines|insomnia"
    r"|ibs|autis\w+"
)
JOBS = (
    r"\w{2,}(?:er|or|ist|ian|ant|eur)|nurse|chef|cook|judge|pilot|architect|student|analyst|mechanic"
    r"|attorney|vet"
    r"|agent|surgeon|paramedic|midwife|dev|coach|barista|pm|ceo|cto|executive|intern|\w+man|trainee|lead"
    r"|clerk"
)
NOT_JOBS = (
    r"\b(?:beginner|loser|customer|member|user|lover|believer|father|mother|sucker|visitor|tourist"
    r"|stranger|eater"
    r"|sleeper|drinker|smoker|learner|disaster|bother|woman|human|subscriber|holder|supporter|follower"
    r"|bit|little"
    r"|buyer|newcomer|owner|senior|minor|christian|optimist|pessimist|perfectionist|\w*(?:ican|dian|lian))\b"
)
NOT_NAMES = (
    r"^(?:back|at|on|in|when|if|after|before|a|an|the|later|tomorrow|now|crazy|old|asap|once|as|about|by"
    r"|not|wrong"
    r"|spelled|misspelled|missing|anytime|maybe|sorry|fine|good|ok|okay|here|done|ready|new)\b"
    r"|(?:ish|ese|ing|can|[dls]ian|tian|french|german|dutch|muslim|hindu|catholic)$"
)
NOT_PLACES = (
    r"^(?:an?|my|our|fear|hope|denial|constant|the (?:past|moment|present|next|other|living|kitchen))\b"
)
NOT_ALLERGENS = (
    r"^(?:\w+days?|mornings?|(?:hard )?work|meetings?|drama|nonsense|bullshit|bs|stupid\w*|small talk|commitment"
    r"|jargon|buzzwords|paperwork|housework|maths?|deadlines|people|lol|ha(?:ha)+)$"
)
NOT_TASTES = (
    r"^(?:any|all|some|most|each) of\b|^the (?:new|same|above|previous|\w+ (?:slot|time|date|version"
    r"|layout))\b|"
    r"^to (?:ask|say|bother|admit|know|hear|think|book|make an?|transfer|reserve|send|get|find|buy|check"
    r"|see if|be a|break|tell|interrupt)\b|^(?:how|what|the way|when you)\b"
    r"|^the (?:first|second|third|last|other|idea|sound|look|answer|plan|\w+ (?:one|option))\b|^option\b"
)
TASTE = r"(?:like|love|enjoy|adore|prefer|favou?r|care for|fancy)"
FEELING = r"(?:an? )?(?:\w+ ){0,2}"

RULES = (
    Rule("allergy", rf"{AM}(?:allergic|intolerant) (?:to|of) {V}", unless=NOT_ALLERGENS),
    Rule("allergy", rf"{AM}(?P<v>\w+)[- ]intolerant\b"),
    Rule(
        "allergy",
        rf"{HAVE}{FEELING}(?:allerg(?:y|ies|ic reactions?)|intolerance) to {V}",
        unless=r"^(?:report|declare|mention|speak|worry)",
    ),
    Rule(
        "allergy",
        rf"{ADVERB}(?:get|break out in) (?:hives|a rash) (?:from|when(?:ever)? i (?:eat|have|take)) {V}",
    ),
    Rule("allergy", rf"{ADVERB}(?:am sensitive|react (?:badly|severely)) to {V}"),
    Rule(
        "allergy",
        rf"{HAVE}{A}(?:(?:severe|mild|serious|bad|slight|life-threatening|nasty) )?{V} (?:allerg(?:y|ies)"
        r"|intolerance)",
        unless=r"^(?:no|any|an?|some|food$|known)\b|\b(?:about|on|for|with|of|regarding)$",
    ),
    Rule("allergy", rf"{ADVERB}(?:have )?(?:outgr[eo]wn?|gr[eo]wn? out of) my {V} allergy", negated=True),
    Rule("allergy", rf"my allerg(?:y is|ies are|ies include)(?: to)? {V}", whole=True),
    Rule(
        "allergy",
        r"(?P<v>\w+(?: \w+)?) (?:gives? me (?:hives|an? (?:\w+ )?rash)|(?:makes?|brings?) me (?:break )?out(?= in|$)"
        r"|makes? my throat \w+"
        r"|(?:sends?|puts?) me "
        r"into anaphyla)",
        whole=True,
    ),
    Rule("diet", rf"{AM}{A}(?:strict |lifelong )?(?P<v>{DIETS})\b"),
    Rule("diet", rf"{DO}(?:went|have gone|turned|keep|only eat|eat only|eat|stick to) (?P<v>{DIETS})\b"),
    Rule("diet", rf"(?:{DO}(?:follow|stick to|keep|eat)|am on|am following) an? (?:strict )?{V} diet"),
    Rule("diet", rf"(?:have )?(?:stopped|quit|gave up) being {A}(?P<v>{DIETS})", negated=True),
    Rule("likes", rf"{ADVERB}am {ADVERB}(?P<v>{FREE})[- ]free", negated=True),
    Rule("condition", rf"{HAVE}{A}(?:severe |mild |bad )?(?P<v>{ILLS})\b"),
    Rule("condition", rf"{AM}{A}(?P<v>{ILLS})\b"),
    Rule("condition", rf"{DO}(?:use|am in) a (?P<v>wheelchair|hearing aid|screen reader)"),
    Rule(
        "state",
        rf"{AM}(?:feeling |\d+ \w+ )?(?P<v>sick|ill|unwell|pregnant|injured|jet-?lagged)(?! of| and tired)\b",
    ),
    Rule(
        "state",
        rf"(?:{HAVE}|(?:have )?caught |am down with )(?:an? |the )?(?:bad )?(?P<v>cold|flu|fever|covid"
        r"|\w+ache|cough)\b",
    ),
    Rule(
        "state",
        rf"{AM}(?P<v>on (?:vacation|holiday|leave|a (?:business |work )?trip|a diet|antibiotics)\b.*)",
    ),
    Rule(
        "state",
        rf"{AM}(?P<v>(?:in|staying|visiting|travell?ing) .+ (?:this week|until .+|for (?:a few|the|\w+) "
        r"(?:days|week)))",
    ),
    Rule(
        "state",
        rf"{ADVERB}(?P<v>(?:sprained|broke|hurt|twisted|injured) my (?:\w+ )?(?:ankle|arm|leg|back|wrist"
        r"|knee|foot))",
    ),
    Rule(
        "plan",
        r"(?:am|will be) (?P<v>(?:go|fly|travell?|mov|head|visit|start|gett)ing .*next (?:week|month"
        r"|\w+day).*)",
    ),
    Rule(
        "plan",
        r"have (?P<v>an? (?:\w+ )?(?:exam|interview|appointment|flight|surgery|wedding) (?:on|next|in"
        r"|this) .+)",
    ),
    Rule(
        "name",
        rf"(?:my |the )?(?:first |full |real )?name is (?:actually )?{NO}{V}",
        unless=NOT_NAMES,
        whole=True,
    ),
    Rule(
        "name",
        rf"(?:(?:you can|just|everyone|people|(?:my )?friends) )?(?:calls? me|address me as) {V}",
        unless=NOT_NAMES,
        whole=True,
    ),
    Rule(
        "name",
        rf"(?:go by|am called|(?:prefer|like) to be called) {V}",
        unless=NOT_NAMES + r"|^(?:bus|train|car|bike)",
    ),
    Rule(
        "age",
        rf"{ADVERB}(?:am|turned|have (?:just )?turned) (?P<v>[1-9]\d)(?: (?:years? old|now|this year"
        r"|last \w+|and)\b.*)?$",
    ),
    Rule("age", r"am an? (?P<v>\d\d)[- ]year[- ]old"),
    Rule("birthday", r"my (?:birthday|date of birth|dob) (?:is|falls) (?:on |in )?(?P<v>.*\d.*)", whole=True),
    Rule("birthday", r"was born (?:on|in) (?P<v>.*\d.*)"),
    Rule(
        "hometown",
        rf"(?:{ADVERB}(?:am|come) {ADVERB}from(?! now)|grew up in|(?:was |am )?born(?: and raised)? in) {V}",
        unless=NOT_PLACES + r"|\b(?:team|department|office|company|desk|support|accounts|hr|sales|future)\b",
    ),
    Rule("hometown", rf"my home ?town is {V}", whole=True),
    Rule(
        "home",
        rf"{DO}(?:live|reside) {ADVERB}(?:in an? [\w -]+ |here |out |up |down |alone |with (?:my )?\w+ )?"
        r"(?:in|at|near"
        rf"|outside) {V}",
        unless=NOT_PLACES,
    ),
    Rule(
        "home",
        rf"{AM}an? (?:resident of |(?=.* resident\b))(?P<v>.+?)(?: resident\b.*)?$",
        unless="^(?:us|tax|perm)",
    ),
    Rule("job", r"(?:do )?(?P<v>.+) for a living"),
    Rule("allergy", r"(?!.*\b(?:outgr|gr[eo]wn? out)).* for my (?P<v>\w+(?: \w+)?) allergy"),
    Rule(
        "state",
        r"(?:am over|have (?:recovered from|gotten over)|got over) (?:my|the) (?P<v>cold|flu)",
        negated=True,
    ),
    Rule(
        "home",
        rf"(?:{AM}|(?:have )?been )(?:living|based|settled|residing) (?:in|out of) {V}",
        unless=NOT_PLACES,
    ),
    Rule(
        "home",
        rf"{ADVERB}(?:have {ADVERB})?(?:(?:moved|relocated) (?:back |over |house )?(?:from .+ )?to"
        rf"|(?:lived|settled) in(?=.* (?:for|since) )) {V}",
        unless=NOT_PLACES,
    ),
    Rule(
        "home",
        r"(?:(?:my )?home|my (?:home|current|new) (?:city|base)|my (?:apartment|house|flat|place)"
        rf"(?= is in)) is (?:now )?(?:in |at )?{V}",
        whole=True,
        unless=NOT_PLACES,
    ),
    Rule(
        "employer",
        rf"{DO}(?:work|am working|am employed|started(?: working| a (?:new )?job|(?= at \w+ last))|got a job) (?:\w+ly "
        rf"|\w+[- ]time )?(?:as .+ )?(?:at|for|by) {V}",
        unless=r"^(?:night|home|\d|\w+ hours)",
    ),
    Rule(
        "employer",
        rf"{ADVERB}am {ADVERB}an? (?:\w+ ){{0,2}}(?:{JOBS}) (?:at|with) {V}",
        unless=r"^(?:heart|\w+ years)",
    ),
    Rule("employer", rf"(?:have )?{ADVERB}joined (?P<v>\w+) (?:as an? .+|(?:last|this) \w+)"),
    Rule("employer", rf"{ADVERB}(?:quit|left) my job at {V}", negated=True),
    Rule(
        "job",
        rf"{DO}(?:work|am working|started working|got a job|make a living) "
        r"(?:(?:at|for|in) .+ |nights |\w+[- ]time )?as "
        rf"{A}{V}",
    ),
    Rule(
        "job",
        rf"{DO}(?:run|own) (?:an?|my own) (?P<v>(?:\w+ )?(?:bakery|shop|store|cafe|restaurant|business|studio|farm))\b",
    ),
    Rule("job", rf"{DO}(?:work in|teach) {V}", unless=r"^(?:an?|the)\b"),
    Rule(
        "job",
        rf"{AM}an? (?:\d+[- ]year[- ]old )?(?P<v>(?:[\w-]+ ){{0,3}}?(?:{JOBS}))(?: (?:at|in|by|for|with"
        r"|from|who|now|and|anymore|these)\b.*)?$",
        unless=f"{NOT_JOBS}|{DIETS}",
    ),
    Rule("job", rf"{AM}(?P<v>retired|unemployed|self-employed)\b"),
    Rule(
        "job",
        rf"my (?:job|occupation|profession) is {A}{V}",
        whole=True,
        unless=r"^(?:so|very|really|too|to)\b|(?:ful|ing me|boring)$",
    ),
    Rule(
        "study",
        rf"{DO}(?:study|am studying|major in|am majoring in) {V}",
        unless=r"^(?:for|hard|at night|best|better)\b",
    ),
    Rule("marriage", rf"{AM}(?P<v>married|single|divorced|engaged|widowed)(?: (?:to|with|now|for)\b.*)?$"),
    Rule(
        "children",
        r"(?:have|have got) (?P<v>(?:an?|no|\d|one|two|three|four|five|twin) (?:[\w-]+ ){0,2}(?:kids?|child"
        r"|children|sons?|daughters?))",
    ),
    Rule("children", rf"{AM}an? (?:\w+ )?(?:mother|father|mum|mom|dad|parent) of (?P<v>\w+)"),
    Rule(
        "pet",
        rf"{DO}(?:have |have got |own |adopted |)(?P<v>(?:an?|\d|two|three) (?:\w+ )?(?:dog|cat|puppy"
        r"|kitten|rabbit|parrot|hamster|retriever|beagle|labrador|terrier|poodle"
        r"|spaniel|corgi|husky|greyhound)s?)\b(?! allerg)",
    ),
    Rule("car", rf"{DO}drive an? {V}", unless="^lot"),
    Rule("car", r"my car is an? (?P<v>(?:19|20)\d\d .+)", whole=True),
    Rule("email", r"my (?:new )?e-?mail(?: address)? is (?:now )?(?P<v>\S+@\S+)", whole=True),
    Rule(
        "phone",
        r"my (?:new )?(?:phone|mobile|cell)(?: number)? is (?:now )?(?P<v>[+(\d][\d ()-]{5,20})",
        whole=True,
    ),
    Rule(
        "fact",
        r"my (?P<of>blood type|(?:shoe|shirt|dress) size|height|weight|time ?zone|address|native "
        rf"language|pronouns) (?:is|are) {V}",
        whole=True,
    ),
    Rule(
        "favourite",
        rf"my (?:all-time |absolute )?favou?rite (?P<of>\w+(?: \w+){{0,2}}) (?:is|are) (?:now )?{V}",
        whole=True,
    ),
    Rule("favourite", r"(?P<v>[\w ]{2,30}) (?:is|are) my (?:all-time )?favou?rite (?P<of>\w+)", whole=True),
    Rule(
        "language",
        rf"(?:please )?(?:always|{FROM_NOW},?)(?: please| only)? (?:reply|answer|respond|speak|talk"
        rf"|write)(?: to me)?(?: in)? (?P<v>{LANGUAGES})",
        whole=True,
    ),
    Rule(
        "language",
        rf"(?:reply|answer|respond|speak|talk)(?: to me)?(?: in)? (?P<v>{LANGUAGES}) {FROM_NOW}",
        whole=True,
    ),
    Rule(
        "instruction",
        rf"(?:{FROM_NOW},? (?:please )?|(?:i want you to )?(?=(?:always|never|do not ever) (?!mind|again"
        r"|heard"
        rf"|been|thought|seen|\w+ed\b|happy|good|a\b))){V}",
        whole=True,
    ),
    Rule("instruction", rf"(?!i )(?P<v>.+) {FROM_NOW}$", whole=True),
    Rule("seat", rf"{DO}(?:{TASTE}|always \w+) (?:an? |the )?(?P<v>window|aisle)(?: seats?|$)"),
    Rule(
        "likes",
        rf"{NEVER}(?:{TASTE}|eat|drink|stand|handle|tolerate|touch|stomach|bear|(?<=cannot )have|use"
        rf"|watch|buy|wear|listen to|read|play|attend|consume) {V}",
        negated=True,
        unless=NOT_TASTES,
    ),
    Rule(
        "likes",
        rf"{ADVERB}(?:hate|dislike|detest|loathe|despise|avoid|try to avoid|steer clear of|stay away "
        rf"from) {V}",
        negated=True,
        unless=NOT_TASTES,
    ),
    Rule(
        "likes",
        rf"{ADVERB}(?:have )?(?:(?:stopped|quit|g[ai]ven? up)(?: eating| drinking| liking"
        rf"|(?= coffee| alcohol| meat| sugar| smoking))|gone off) {V}",
        negated=True,
    ),
    Rule(
        "likes",
        rf"{ADVERB}(?:drink|eat) (?P<v>\w+)(?: a lot| daily| all the time)?$",
        unless="^(?:out|late|in)$",
    ),
    Rule("likes", rf"{NEVER}(?P<v>drink|smoke|drive|fly)(?: anymore| at all)?$", negated=True),
    Rule(
        "likes",
        rf"{ADVERB}(?:have {ADVERB}(?:loved|liked|enjoyed|preferred)|(?:have )?(?:started|come|grown) to "
        rf"(?:like|love)|{TASTE}) {V}",
        unless=NOT_TASTES,
    ),
    Rule(
        "likes",
        rf"{AM}(?:(?:much of )?an? (?:\w+ )?fan of|a sucker for|big on|into|fond of|keen on|passionate "
        r"about|obsessed "
        rf"with|crazy about|partial to) {V}",
        unless=NOT_TASTES,
    ),
    Rule(
        "likes",
        rf"{AM}(?:(?:more|much) of )?an? (?:big |huge |avid )?(?P<v>\w+(?: \w+)?) (?:fan|lover|person"
        r"|enthusiast)$",
        unless="^(?:big|huge|good|bad|nice)$",
    ),
    Rule(
        "likes",
        rf"{ADVERB}(?:am {ADVERB}(?:afraid of|scared of|terrified of|averse to|opposed to|uncomfortable "
        rf"with)|have {FEELING}(?:aversion|dislike|fear|distaste|phobia) (?:to|of|for|towards?)) {V}",
        negated=True,
    ),
    Rule("likes", rf"have never {ADVERB}(?:liked|enjoyed) {V}", negated=True, unless=NOT_TASTES),
    Rule("likes", rf"{ADVERB}have {FEELING}(?:preference|passion|soft spot) for {V}"),
    Rule(
        "likes",
        rf"{ADVERB}(?:refuse to|prefer not to|prefer to avoid|(?:need|have) to avoid|must avoid|have no "
        rf"interest in) {V}",
        negated=True,
    ),
    Rule(
        "likes",
        rf"{ADVERB}find (?P<v>.+?) (?:to be )?{ADVERB}(?:boring|annoying|off-putting|disgusting"
        r"|unbearable|distracting|overwhelming|unpleasant|stressful|tedious)",
        negated=True,
    ),
    Rule(
        "likes",
        r"(?:will |can )?(?:only|exclusively) (?:use|buy|watch|eat|drink|wear|read|listen to|play|fly"
        rf"|stay (?:at|in)|shop at) {V}",
    ),
    Rule("likes", rf"(?:would {ADVERB}rather|prefer to) (?P<v>.+) than .+"),
    Rule(
        "likes",
        rf"(?:am |have )?{ADVERB}(?:trying to )?(?:cut(?:ting)? (?:out|down on|back on)|avoid(?:ing)?"
        rf"|staying off|off(?= \w+$)) {V}",
        negated=True,
    ),
    Rule(
        "likes",
        rf"(?P<v>[\w ]{{2,30}}?) (?:is|are) {NO}{ADVERB}(?:my (?:thing|cup of tea|jam|go-to|favou?rite$)"
        r"|for me$)",
        whole=True,
    ),
    Rule(
        "likes",
        rf"(?P<v>[\w ]{{2,30}}?) (?:(?:is|are) (?:\w+ ){{1,3}}i {NEVER}(?:eat|drink|stand)|(?:does|do) "
        r"not agree with me|(?:is|are) off[- ]limits)",
        negated=True,
        whole=True,
    ),
    Rule(
        "habit",
        r"(?P<v>(?:always|usually|never|normally|typically|only ever) (?!\w+ed\b|said|thought|knew|got"
        r"|heard|had|saw|know|wonder).+)",
    ),
    Rule(
        "habit",
        r"(?P<v>(?!need|want|am|have to|would|will|was)\w+ .*every (?:day|morning|night|evening|week"
        r"|weekend|\w+day)\b.*)",
    ),
)

HABITS = (
    Rule("seat", r"\b(?P<v>window|aisle) seat"),
    Rule(
        "likes",
        r"\b(?:no|without|hold the) (?P<v>cilantro|coriander|onions?|garlic|sugar|ice|mayo|cheese|pork"
        r"|beef|mushrooms)\b",
        negated=True,
    ),
    Rule(
        "likes",
        r"\b(?P<v>oat milk|soy milk|decaf|extra spicy|(?:business|economy|first) class"
        r"|(?:direct|non-?stop) flight|bullet points)\b",
    ),
    Rule("language", rf"\b(?:reply|answer|respond) in (?P<v>{LANGUAGES})"),
)
