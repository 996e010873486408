# A training run for Perl: counting and formatting words.
use strict;
use Text::Wrap;
open my $file, '<', $INC{'Text/Wrap.pm'} or die;
my @lines = <$file>;
my $total = 0;
for my $round (1 .. 1200) {
    my %count;
    $count{ lc $_ }++ for map { /(\w+)/g } @lines;
    my @top = (sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count)[0 .. 99];
    my $text = join ' ', map { sprintf '%s=%d', ucfirst, $count{$_} * $round } @top;
    $text =~ s/(\d+)/$1 % 7/ge;
    $total += length wrap('', '  ', $text);
    $total += grep { substr($_, 0, 1) eq "\t" } @lines;
    push @{ $count{lists}{ length $_ } = [] }, split /,/ for @top;
}
print "$total\n";
