const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** English words that carry only grammar. */
export const STOP_WORDS = setOf(`a about above across after again against all almost along already also although always
  am among an and another any anybody anyone anything anywhere are aren around as at be because been before being below
  beside besides between both but by can cannot could couldn d did didn do does doesn doing don done down during each
  either else enough etc even ever every everyone everything few for from further had hadn has hasn have haven having he
  her here hers herself him himself his how however i if in instead into is isn it its itself just let ll m many may maybe
  me might mine more most much must my myself neither no nor not nothing now of off often on once one only onto or other
  others otherwise our ours ourselves out over own per perhaps quite rather re really s same several shall she should
  shouldn since so some somebody someone something sometimes somewhere still such t than that the their theirs them
  themselves then there therefore these they this those though through throughout thus to too toward towards under unless
  until up upon us ve very via was wasn we were weren what whatever when whenever where whether which while who whom whose
  why will with within without won would wouldn yet you your yours yourself`);

/** Words that appear in requests on any topic. They count for little in a query. */
export const FILLER_WORDS = setOf(`able assist best find get give good hello help hey hi interested know like look make
  need new please possible provide show specific suggest tell thanks try use want way`);
