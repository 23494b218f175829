"""How English sentences are built: who speaks, of whom, and whether it is meant. Clauses arrive in lower case."""

from __future__ import annotations

from .english_rules import ADVERB, DIETS, HABITS, PEOPLE, RULES
from .wording import Wording

_VERBS = (
    r"live|work|have|love|like|hate|prefer|am|do not|don't|can't|cannot|never|allergic|based|drive"
    r"|go by|enjoy"
)
PATTERNS = {
    # The whole message is material to work on, or a game.
    "pretend": r"^(?:yeah|oh),? (?:right|sure|great)\b.*\blove|\bcontinue (?:this|the) (?:story|text)"
    r"|\btranslat|\bproofread|\brephrase|\brewrite|\bpretend|\brole-?play|\b(?:just|only|am) "
    r"(?:kidding|joking)"
    r"|\bjk\b|\bhow (?:do|would) (?:you|i) say|\bgrammar\b.*:|\b(?:correct|fix|check|summari[sz]e) "
    r"(?:this|the following)"
    r"|\bin (?:the|my|this|our) (?:game|story|novel|dream|campaign|scenario)\b|\bin character"
    r"|\bhypothetical|\bact as\b|\blet us (?:say|play)|\b(?:do not|never) (?:remember|save|store) "
    r"(?:this|that)",
    # What follows in the message is someone else's, or imagined.
    "others_follow": r"^(?:an?|the|he|she|they|make|turn|put|edit|improve|polish|read|check"
    r"|fix)\b[^.:]{3,60}:|"
    r"\b(?:wrote|writes|says?|said|reads?|texted|replied|message|e-?mail|review|example"
    r"|bio|lyrics|line)\b[^.:]{0,30}:"
    r"|^(?:here|this|below) is .*\b(?:intro|bio|message|e-?mail|letter|post|profile|draft|text|note)\b"
    r"|^(?:suppose|imagine|assume|say|picture this)\b|\b(?:write|draft|compose)\b.{0,40}\b(?:story"
    r"|profile|script|poem"
    r"|letter|bio|post|song|essay|dialogue)",
    # The same, for the rest of the sentence.
    "unreal": r"\b(?:if|unless|whether|supposing|assuming|wish|as though)\b|(?<!\bi )(?<!doctor )\b"
    r"(?:said|says"
    r"|thinks|claims|told me|assumes)\b"
    r"|\b(?:not true|dreamt|dreamed|someday|one day|i (?:nearly|almost))\b",
    "question": r"^(?:am|do(?! not)|did|does|is|are|can|could|should|would|will|what|where|why|how|who"
    r"|which)\b",
    "tag": r"\b(?:right|correct|(?:do|am|did) not i|are not i|no)\W*\?",
    "split": r"[;:] |\s[-\u2013\u2014]+\s|[\u2014()]"
    r"|,? (?=(?:but|so|because|though|although|since i|as i|which|therefore)\b)"
    r"|(?:,|(?<=[a-z]{2}(?:er|or|st|nt|an|se))(?<!longer)(?<!prefer)) (?=living in|based in)"  # after a job
    r"|,? and (?=(?:i|i'm|i've|my|we|he|she|they|please|can|could|now|also|need|want|an? (?:dog|cat)"
    rf"|an? \w+$|{_VERBS})\b)"
    r"|(?<!now on)(?<!going forward)(?<!future),\s+"
    r"(?!(?:[\w'-]{1,30} ){0,2}[\w'-]{1,30}(?:,|$)|[\w'-]{1,30} (?:and|or) |(?:and|or) )"
    r"|,\s+(?=(?:i|i'm|my|not|please|so|but|any|what|can|it|show|give|find|help|tell|keep|remember|just"
    r"|sorry|ok|okay|thanks?|btw|by|and i)\b)",
    # Skipped at the start of a clause.
    "lead": r"(?:(?:(?:my|the) doctor (?:said|says|told me)(?: that)?(?= i )"
    r"|oh|hi|hey|hello|there|well|ok|okay|yes|yeah|no|nope|sorry|wait|so|and|but|also|plus"
    r"|actually|btw|by the way|fyi|ps"
    r"|just so you know|for the record|for context|for what it is worth|honestly|to be honest|personally"
    r"|unfortunately|anyway|please"
    r"|(?:just a |quick )?heads[- ]up|correction|update|note|because|since|as|although|though|now|these "
    r"days|nowadays|in general|generally"
    r"|(?:it )?turns out|(?:remember|note|keep in mind|bear in mind|do not forget|you should know"
    r"|i should mention|i forgot to (?:say|mention)"
    r"|as i said|like i said|i told you|i found out|given)(?: that)?|(?:last|this) (?:week|month|year)"
    r"|recently|if it (?:helps|matters)"
    r"|(?:due to|because of) [\w ]+,|thanks|good (?:morning|evening))\b[ ,!:]*)*",
    "me": r"(?P<time>)(?:i\b ?|we (?=(?:\w+ ){0,2}(?:live|moved|relocated)|(?:have|adopted) .*(?:dog|cat)s?\b))",
    # Clearly about the speaker even with no "I".
    "fragment": rf"{ADVERB}(?:allergic|\w+ intolerant|(?:an? )?(?:{DIETS})(?: here)?$|no longer "
    r"(?:like|eat|live)|an? \w+(?: \w+)? here$|moved to|(?:been )?(?:living|based) in"
    r"|born and raised|not an? \w+ (?:person|fan)$)",
    "mine": r"^(?:i|my)\b",
    "personal": r"\b(?:i|my|mine|myself|we|our)\b|.{12}\bme\b",  # worth showing to a model
    "other": rf"\b(?:he|she|they|his|her|their|(?:my|our|a(?! dog| cat)|the) (?:\w+ )?(?:{PEOPLE}))\b",
    "for_other": rf"\bfor (?:him|her|them|(?:my|our|a) (?:\w+ )?(?:{PEOPLE}))\b",
    "one_off": r"\b(?:today|tonight|tomorrow|this (?:time|once|morning|evening|week|weekend|trip|order"
    r"|one)|for (?:now|(?:this|that) \w+)|(?:on|this|next) (?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
    r"|^(?!.*\b(?:living|live|based|work|working)\b).*\b(?:right now|at the moment)\b",
    "hedge": r"^(?:i (?:think|guess|suspect|believe)(?: that)? |maybe |perhaps |probably )|\b(?:probably"
    r"|possibly|apparently) ",
    "former": r"\bused to ",
    "ceased": r"^(?:i )?(?:do )?(?:not|no longer|cannot|stopped|quit)(?: (?:any ?more|any longer|now"
    r"|these days|like|eat|stand|it|them))*$",
    "correction": r"(?:no|sorry|oops|wait|actually|typo|correction)\b[^a-z]*(?:\w+\W+){0,3}?(?:i meant?"
    r"|make that|it is|it should be) (?P<v>[^,.!?]+)",
    "yes": r"\W*(?:yes|yeah|yep|yup|correct|right|exactly|that is (?:right|correct)|i (?:am|do)$)\b"
    r"(?!.*\b(?:but|not|no)\b)",
    "note": r"(?:please )?(?:remember|keep in mind|do not forget)(?: that|:|,)? (?P<v>(?:i|my) .+)",
    # A value that points at something else, or is no value.
    "vague": r"^(?:it|its|this|that|these|those|them|you|your|him|her|both|either|neither|so|one|here"
    r"|there|what|where|which|who|nothing"
    r"|none|no|not|nope|yes|ok|okay|sure|why|never|anything|something|i|he|she|they|thanks|skip|secret"
    r"|private|guess|hi|hello)\b",
    "tail": r"(?: (?:any ?more|any longer|right now|at the moment|now|nowadays|these days|too|as well|a lot"
    r"|(?:very |so |that )?much|at all|though|either|again"
    r"|actually|btw|by the way|please|after all|instead|recently|lately|(?:last|this) (?:week|month|year"
    r"|spring|summer|fall|autumn|winter)|yesterday"
    r"|(?:\w+ ){1,3}ago|(?:due to|because of|as they|as it) .*|(?:for|since) (?:\w+ ){0,3}(?:years?"
    r"|months?|\d{4}|childhood|work|birth)|in \d{4}|if that (?:helps|matters)))+$",
    "end_of_single": r",? (?:with|and|but|for|where|who|not|as an?|at an?)\b.*",
    "list": r",? (?:and|or|nor|as well as|&) |, |/",
}

ASKS = {
    "home": r"where (?:do you live|are you based)|(?:what|which) city (?:do you live|are you based)",
    "name": r"what is your name|what (?:should|shall|can) i call you|may i have your name",
    "allergy": r"what are you allergic to|any (?:food )?allergies",
    "job": r"what do you do for (?:a living|work)|what is your (?:job|occupation)",
}
FIRST_PERSON = {
    r"^.*?\b(?:are you|you are)\b": "i am",
    r"^.*?\b(?:do you|(?:that|so|confirm,?) you)\b|^you\b": "i",
    r"^is your (name|birthday|email|phone number|favou?rite \w+)": r"my \1 is",
    r"^your\b": "my",
    r",? (?:is that )?(?:right|correct)$": "",
}
CONTRACTIONS = {
    "can't": "cannot",
    "cant": "cannot",
    "can not": "cannot",
    "won't": "will not",
    "dont": "do not",
    "im": "i am",
    "ive": "i have",
    "let's": "let us",
    "n't": " not",
    "'m": " am",
    "'ve": " have",
    "'re": " are",
    "'ll": " will",
    "'d": " would",
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "what", "name", "birthday", "he", "she")},
}

ENGLISH = Wording(RULES, HABITS, PATTERNS, ASKS, FIRST_PERSON)
