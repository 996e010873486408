# A training run for bash: words, arrays and arithmetic.
declare -A seen
gcd() { if (($2 == 0)); then result=$1; else gcd "$2" $(($1 % $2)); fi; }
for ((i = 1; i <= 9000; i++)); do
	printf -v word 'w%x_%d' $((i * 7919 % 1009)) $((i % 13))
	seen[${word%_*}]+="${word#*_} "
	gcd "$i" 360
	case $word in
	*_1?) total=$((total + result)) ;;
	w[a-f]*) list+=("${word^^}") ;;
	*) [[ $word =~ ^w([0-9]+) && ${#word} -gt 5 ]] && total=$((total + ${#BASH_REMATCH[1]})) ;;
	esac
	set -- ${word//_/ }
	[ "$2" = 0 ] && eval "last_$2=\$1"
done
for key in "${!seen[@]}"; do
	while read -r first rest; do total=$((total + first)); done <<<"${seen[$key]}"
done
echo "$total ${#list[@]} $last_0"
