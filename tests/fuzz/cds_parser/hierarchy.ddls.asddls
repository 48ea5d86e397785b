define hierarchy H as parent child hierarchy( source V child to parent association _P
  period from a to b valid from $parameters.x to $parameters.y directory _D filter by a = 1
  start where p is initial siblings order by a descending, b depth 3 multiple parents not allowed
  orphans root cycles breakup generate spantree cache off ) { key a, $node.hierarchy_rank as r }
