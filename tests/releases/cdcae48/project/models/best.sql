select benchmark, judge, accuracy from {{ ref('leaderboard') }} where method = 'baer' and split = 'all'
