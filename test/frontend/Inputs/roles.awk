# Prints "SYMBOL: ROLE..." for each symbol of an IR file with mvx attributes.

/^(define|declare|@)/ && match($0, / #[0-9]+/) {
  group = substr($0, RSTART + 1, RLENGTH - 1)
  gsub(/"/, "")
  match($0, /@[^( ]+/)
  groups[substr($0, RSTART + 1, RLENGTH - 1)] = group
}

/^attributes/ {
  for (i = 3; i <= NF; ++i)
    if ($i ~ /^"mvx-/)
      roles[$2] = roles[$2] " " substr($i, 6, length($i) - 6)
}

END {
  for (symbol in groups)
    if (roles[groups[symbol]] != "")
      print symbol ":" roles[groups[symbol]]
}
