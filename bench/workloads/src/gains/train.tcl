# A training run for Tcl: lists, dictionaries and strings.
proc fib {n} { expr {$n < 2 ? $n : [fib [expr {$n - 1}]] + [fib [expr {$n - 2}]]} }
set total [fib 24]
for {set round 0} {$round < 250} {incr round} {
    set words {}
    for {set i 0} {$i < 2000} {incr i} { lappend words [format w%x [expr {$i * $round % 509}]] }
    foreach word $words { dict incr counts [string toupper $word] }
    set text [join [lsort -unique $words] " "]
    incr total [regsub -all {([a-f])\d} $text {\1} text]
    incr total [llength [split [string map {w ww} $text] w]]
    eval "set last($round) \[lindex \$words $round\]"
}
puts "$total [dict size $counts] [array size last]"
