# A timed run for Tcl: a search in a grid, and a report of it.
proc neighbours {x y} { list [expr {$x + 1}] $y $x [expr {$y + 1}] [expr {$x - 1}] $y $x [expr {$y - 1}] }
proc search {size} {
    set queue {{0 0}}
    set distance(0,0) 0
    for {set i 0} {$i < [llength $queue]} {incr i} {
        lassign [lindex $queue $i] x y
        foreach {u v} [neighbours $x $y] {
            if {$u < 0 || $v < 0 || $u >= $size || $v >= $size || ($u * $v) % 11 == 7 || [info exists distance($u,$v)]} continue
            set distance($u,$v) [expr {$distance($x,$y) + 1}]
            lappend queue [list $u $v]
        }
    }
    array get distance
}
set total 0
foreach size {120 150 180} {
    dict for {place steps} [search $size] {
        if {[regexp {^(\d+),\d*5$} $place -> x]} { append report [format "%4d:%s " $x [string repeat * [expr {$steps % 5}]]] }
        incr total $steps
    }
}
puts "$total [string length $report]"
