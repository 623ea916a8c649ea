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

struct Field {
  std::string name;
  llvm::SmallVector<llvm::StringRef> suffixes;
};

std::vector<std::string> freeNamesFor(llvm::ArrayRef<Field> fields) {
  // Shorter names go first, so that `x_stride` is always the stride of `x`. Names that are free
  // are all handed out before any other is changed.
  auto order = llvm::to_vector(llvm::seq(fields.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(fields[a].name.size(), a) < std::pair(fields[b].name.size(), b);
  });
  std::vector<std::string> names(fields.size());
  llvm::StringSet<> taken;
  auto claim = [&](size_t index, const std::string &name) {
    auto isTaken = [&](llvm::StringRef suffix) { return taken.contains(name + suffix.str()); };
    if (isReserved(name) || belongsToCompiler(name) ||
        llvm::any_of(fields[index].suffixes, isTaken))
      return false;
    for (llvm::StringRef suffix : fields[index].suffixes)
      taken.insert(name + suffix.str());
    names[index] = name;
    return true;
  };
  for (size_t index : order)
    claim(index, fields[index].name);
  for (size_t index : order) {
    if (!names[index].empty())
      continue;
    std::string candidate = fields[index].name + "_";
    if (belongsToCompiler(candidate))
      candidate.insert(0, "tensor");
    while (!claim(index, candidate))
      candidate += "_";
  }
  return names;
}

} // namespace

bool isIdentifier(llvm::StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

llvm::StringRef suffixOf(runtime::ArgumentKind kind, const TensorInfo &tensor) {
  using Kind = runtime::ArgumentKind;
  if (kind == Kind::Stride)
    return tensor.isStrided ? "_strides" : "_stride";
  if (kind == Kind::Given && tensor.extent == row::Extent::Scalar)
    return "_given";
  return kind == Kind::Height ? "_height" : "";
}

FieldNames::FieldNames(const CompiledKernel &kernel) {
  std::vector<Field> fields(kernel.tensors.size());
  runtime::forEachArgument(kernel.tensors.data(), kernel.tensors.size(),
                           std::mem_fn(&TensorInfo::form),
                           [&](runtime::ArgumentKind kind, const TensorInfo *tensor, int32_t) {
                             if (!tensor)
                               return;
                             Field &field = fields[tensor - kernel.tensors.data()];
                             field.name = tensor->name;
                             field.suffixes.push_back(suffixOf(kind, *tensor));
                           });
  for (const ParameterInfo &parameter : openParametersOf(kernel))
    fields.push_back({parameter.name, {""}});
  tensors = freeNamesFor(fields);
  parameters.assign(tensors.begin() + std::ssize(kernel.tensors), tensors.end());
  tensors.resize(kernel.tensors.size());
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
