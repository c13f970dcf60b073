# Counts and names what was skipped, which ctest counts as passed. It reads what ctest printed, and then its LastTest.log.

FNR == NR {
  if ($0 !~ /Test +#[0-9]+: /) next
  name = $0
  sub(/.*Test +#[0-9]+: /, "", name)
  sub(/ .*/, "", name)
  if ($0 ~ / Passed /) passed++
  else if ($0 ~ /\*Skipped /) skipped[++skips] = name
  else failed++
  next
}

# GoogleTest prints a reason, and then the case. One test's case may well be another's to run.
/: Skipped$/ { getline reason }
/^\[       OK \] / { has_passed[$4] = 1 }
/^\[  SKIPPED \] .* ms\)$/ && !($4 in why) { why[$4] = reason; order[++cases] = $4 }

END {
  printf "Tests: %d passed, %d failed, %d skipped\n", passed, failed, skips
  for (i = 1; i <= skips; i++) print "  skipped: " skipped[i]
  for (name in has_passed) cases_passed++
  for (i = 1; i <= cases; i++) if (!(order[i] in has_passed)) lines[++never] = order[i] ": " why[order[i]]
  printf "Their cases: %d passed in some test, %d skipped in every one\n", cases_passed, never
  for (i = 1; i <= never; i++) print "  skipped: " lines[i]
}
