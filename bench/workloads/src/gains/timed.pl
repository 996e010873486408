# A timed run for Perl: objects, JSON and big numbers.
use strict;
use JSON::PP;
use Math::BigInt lib => 'Calc';
my $json = JSON::PP->new->canonical;
my $total = 0;
for my $round (1 .. 12) {
    my @records = map { { id => $_ * $round, name => "item $_", tags => [ split //, sprintf '%x', $_ ] } } 1 .. 300;
    $total += @{ $json->decode($json->encode(\@records)) };
    my $number = Math::BigInt->new(1);
    $number = $number * $_ + $round for 1 .. 300;
    $total += length $number;
}
print "$total\n";
