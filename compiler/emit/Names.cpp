#include "compiler/emit/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"

namespace kgen::emit {
namespace {

constexpr llvm::StringLiteral keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq";

/// Object-like macros of the compiler and the standard headers, and the types that fields have.
constexpr llvm::StringLiteral libraryNames =
    "BUFSIZ CLOCKS_PER_SEC EOF HUGE_VAL HUGE_VALF I INFINITY NAN NDEBUG NULL DEBUG complex errno "
    "imaginary linux math_errhandling noreturn stderr stdin stdout unix st_atime st_ctime st_mtime "
    "int8_t uint8_t int32_t int64_t size_t kgen_packed tokens workspace workspace_bytes";

/// Families of macros, such as EINVAL, SIGINT, M_PI and INT32_MAX.
constexpr llvm::StringLiteral macroFamilies = "^(E[A-Z0-9]{3,}|EIO|SIG[A-Z_]+|(M|FP|FE|FLT|DBL|"
                                              "LDBL|LC|SEEK|EXIT|KGEN|ZE)_[A-Za-z0-9_]*[A-Z0-9]"
                                              "|[A-Z0-9_]+_(MAX|MIN|WIDTH|BIT|ENDIAN)|BYTE_ORDER)$";

bool isReserved(llvm::StringRef name) {
  static const llvm::StringSet<> words = [] {
    llvm::StringSet<> set;
    for (llvm::StringRef list : {keywords, libraryNames})
      set.insert_range(llvm::split(list, ' '));
    return set;
  }();
  static const llvm::Regex families(macroFamilies);
  return words.contains(name) || families.match(name);
}

bool belongsToCompiler(llvm::StringRef name) {
  return name.size() > 1 && name[0] == '_' && (name[1] == '_' || llvm::isUpper(name[1]));
}

/// g++ warns of an unpaired one, even in a comment.
bool changesTextDirection(llvm::UTF32 code) {
  return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

} // namespace

bool isIdentifier(llvm::StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

llvm::StringRef secondFieldSuffix(const TensorInfo &tensor) {
  auto second = runtime::argumentAfterPointer(static_cast<kgen_extent>(tensor.extent));
  if (!second)
    return "";
  return second == runtime::ArgumentKind::Stride ? "_stride" : "_height";
}

std::vector<std::string> fieldNames(llvm::ArrayRef<TensorInfo> tensors) {
  // Shorter names go first, so that `x_stride` is always the stride of `x`. Names that are free
  // are all handed out before any other is changed.
  auto order = llvm::to_vector(llvm::seq(tensors.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(tensors[a].name.size(), a) < std::pair(tensors[b].name.size(), b);
  });
  std::vector<std::string> fields(tensors.size());
  llvm::StringSet<> taken;
  auto claim = [&](size_t index, const std::string &name) {
    std::string second = name + secondFieldSuffix(tensors[index]).str();
    if (isReserved(name) || belongsToCompiler(name) || taken.contains(name) ||
        taken.contains(second))
      return false;
    taken.insert(name);
    taken.insert(second);
    fields[index] = name;
    return true;
  };
  for (size_t index : order)
    claim(index, tensors[index].name);
  for (size_t index : order) {
    if (!fields[index].empty())
      continue;
    const std::string &name = tensors[index].name;
    std::string candidate = name + "_";
    if (belongsToCompiler(candidate))
      candidate.insert(0, "tensor");
    while (!claim(index, candidate))
      candidate += "_";
  }
  return fields;
}

std::string commentLine(llvm::StringRef text) {
  std::string line;
  for (const auto *next = text.bytes_begin(); next != text.bytes_end();) {
    const auto *start = next;
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, text.bytes_end(), &code, llvm::strictConversion) !=
        llvm::conversionOK) {
      next = start + 1;
      code = 0;
    }
    if (code < ' ' || code == 0x7f || changesTextDirection(code)) {
      line += ' ';
      continue;
    }
    // Break up whatever would end a comment, open another or form a trigraph.
    char previous = line.empty() ? ' ' : line.back();
    if ((previous == '*' && code == '/') || (previous == '/' && code == '*') ||
        (previous == '?' && code == '?'))
      line += ' ';
    line.append(start, next);
  }
  line.resize(llvm::StringRef(line).rtrim().size());
  if (line.ends_with('\\')) // It would join the next line to this one.
    line += '.';
  return line;
}

std::string blockComment(llvm::StringRef text, llvm::StringRef indent) {
  if (text.trim().empty())
    return "";
  std::string comment;
  for (llvm::StringRef line : llvm::split(text.trim(), '\n')) {
    std::string safe = commentLine(line);
    comment += fmt::format("{}{}{}{}", comment.empty() ? "" : "\n", indent.str(),
                           comment.empty() ? "/*" : " *", safe.empty() ? "" : " " + safe);
  }
  return comment + " */\n";
}

std::string stringLiteral(llvm::StringRef text) {
  std::string literal = "\"";
  for (auto [index, c] : llvm::enumerate(text.bytes())) {
    if (c == '\n' || c == '\t')
      literal += c == '\n' ? "\\n" : "\\t";
    else if (c == '"' || c == '\\' || c == '?')
      literal += {'\\', static_cast<char>(c)};
    else if (llvm::isPrint(c))
      literal += static_cast<char>(c);
    else if (index + 1 < text.size() && llvm::isDigit(text[index + 1]))
      literal += fmt::format("\\{:03o}", c);
    else
      literal += fmt::format("\\{:o}", c);
  }
  return literal + '"';
}

} // namespace kgen::emit
