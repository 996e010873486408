# A timed run for bash: paths, a sieve and a sort.
normalise() {
	local IFS=/ part parts=()
	for part in $1; do
		case $part in
		'' | .) ;;
		..) ((${#parts[@]})) && unset 'parts[-1]' ;;
		*) parts+=("$part") ;;
		esac
	done
	path="/${parts[*]}"
}
declare -A uses
for n in {1..4000}; do
	normalise "/usr/d$((n % 7))/./x$n/../lib//f$((n % 50)).so"
	name=${path##*/}
	[[ $name == f[1-3]* ]] && uses[${name/.so/}]=$((${uses[${name/.so/}]:-0} + ${#path}))
done
for ((i = 2; i < 12000; i++)); do
	[ -n "${composite[i]}" ] && continue
	primes+=($((i * 31 % 257)))
	for ((j = 2 * i; j < 12000; j += i)); do composite[j]=1; done
done
for ((i = 1; i < 250; i++)); do
	value=${primes[i]} j=$i
	while ((j > 0 && primes[j - 1] > value)); do primes[j]=${primes[j - 1]} j=$((j - 1)); done
	primes[j]=$value
done
printf '%s %s %s\n' "${uses[f12]}" "${#primes[@]}" "${primes[*]:0:5}"
