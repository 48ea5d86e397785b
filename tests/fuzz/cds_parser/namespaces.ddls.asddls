define view entity /N/V as select from /N/T { key /N/T./N/A, a/b as c, _/N/B.x as y }
