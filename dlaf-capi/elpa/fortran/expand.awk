# Makes the Fortran module from the header of constants and from elpa.f90.in, which are its two inputs.
#
# The line `!constants` becomes them. What lies between `!for TYPES` and `!end` is repeated for each of those types,
# with its letters for @X@, its name for @WORD@, and it and its real type for @T@ and @R@.

BEGIN {
  word["i"] = "integer"; word["f"] = "float"; word["d"] = "double"; word["fc"] = "float_complex"; word["dc"] = "double_complex"
}
NR == FNR {
  for (; match($0, /[A-Z0-9_]+ = -?[0-9]+/); $0 = substr($0, RSTART + RLENGTH))
    constants = constants "  integer(c_int), parameter :: " substr($0, RSTART, RLENGTH) "\n"
  next
}
$1 == "!constants" { printf "%s", constants; next }
$1 == "!for" { count = split($0, types); body = ""; next }
$1 == "!end" {
  for (k = 2; k <= count; k++) {
    x = types[k]; text = body; kind = x ~ /^f/ ? "(c_float)" : "(c_double)"
    gsub(/@X@/, x, text); gsub(/@WORD@/, word[x], text)
    gsub(/@T@/, x == "i" ? "integer(c_int)" : (x ~ /c$/ ? "complex" : "real") kind, text); gsub(/@R@/, "real" kind, text)
    printf "%s", text
  }
  count = 0
  next
}
count { body = body $0 "\n"; next }
{ print }
