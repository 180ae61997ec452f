#include "ir/polynomial.h"

#include "base/refusal.h"

Expression *plain_binary(Operation operation, Type type, Expression *left, Expression *right) {
    return expression_intern(
        (Expression){.operation = operation, .type = type, .count = 2, .operands = (Expression *[]){left, right}});
}

static int64_t checked(bool overflows, const int64_t *result) {
    if (overflows)
        refuse_shapes("a size or position does not fit in 64 bits");
    return *result;
}

static int64_t checked_sum(int64_t a, int64_t b) { return checked(__builtin_add_overflow(a, b, &a), &a); }

static int64_t checked_product(int64_t a, int64_t b) { return checked(__builtin_mul_overflow(a, b, &a), &a); }

/* Outer loops' variables come first, so that the start of a sum is what inner loops share. */
static bool comes_before(const Expression *a, const Expression *b) {
    if (a->innermost != b->innermost)
        return a->innermost < b->innermost;
    return a->axes != b->axes ? a->axes < b->axes : a->hash < b->hash;
}

static void add_term(Polynomial *sum, int64_t coefficient, Expression *product) {
    if (is_constant(product)) {
        sum->offset = checked_sum(sum->offset, checked_product(coefficient, product->value.integer));
        return;
    }
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].product == product) {
            sum->terms[i].coefficient = checked_sum(sum->terms[i].coefficient, coefficient);
            return;
        }
    int place = sum->count++;
    for (; place > 0 && comes_before(product, sum->terms[place - 1].product); place--)
        sum->terms[place] = sum->terms[place - 1];
    sum->terms[place] = (Term){coefficient, product};
}

void polynomial_of(Expression *index, Polynomial *polynomial) {
    polynomial->offset = 0;
    polynomial->count = 0;
    for (bool more = true; more; index = more ? index->operands[0] : NULL) {
        more = index->operation == OP_ADD && polynomial->count < MAXIMUM_TERMS - 1;
        Expression *term = more ? index->operands[1] : index;
        if (term->operation == OP_MULTIPLY && is_constant(term->operands[1]))
            add_term(polynomial, term->operands[1]->value.integer, term->operands[0]);
        else
            add_term(polynomial, 1, term);
    }
}

static Expression *expression_of(const Polynomial *polynomial) {
    Expression *sum = NULL;
    for (int i = 0; i < polynomial->count; i++) {
        Term term = polynomial->terms[i];
        if (term.coefficient == 0)
            continue;
        if (term.coefficient != 1)
            term.product = plain_binary(OP_MULTIPLY, TYPE_INDEX, term.product, integer(term.coefficient));
        sum = sum ? plain_binary(OP_ADD, TYPE_INDEX, sum, term.product) : term.product;
    }
    if (!sum)
        return integer(polynomial->offset);
    return polynomial->offset ? plain_binary(OP_ADD, TYPE_INDEX, sum, integer(polynomial->offset)) : sum;
}

int factors_of(Expression *product, Expression *factors[MAXIMUM_FACTORS]) {
    int count = 0;
    for (; product->operation == OP_MULTIPLY && count < MAXIMUM_FACTORS / 2 - 1; product = product->operands[0])
        factors[count++] = product->operands[1];
    factors[count++] = product;
    return count;
}

static Expression *product_of(Expression **factors, int count) {
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && comes_before(factors[j], factors[j - 1]); j--) {
            Expression *swapped = factors[j];
            factors[j] = factors[j - 1];
            factors[j - 1] = swapped;
        }
    Expression *product = count ? factors[0] : integer(1);
    for (int i = 1; i < count; i++)
        product = plain_binary(OP_MULTIPLY, TYPE_INDEX, product, factors[i]);
    return product;
}

Expression *product_without(Expression *product, Expression *divisor) {
    Expression *factors[MAXIMUM_FACTORS], *removed[MAXIMUM_FACTORS];
    int count = factors_of(product, factors);
    for (int i = factors_of(divisor, removed); i-- > 0;) {
        int place = pointer_position(factors, count, removed[i]);
        if (place < 0)
            return NULL;
        factors[place] = factors[--count];
    }
    return product_of(factors, count);
}

static Expression *plain_sum(Expression *a, Expression *b) {
    Polynomial sum, other;
    polynomial_of(a, &sum);
    polynomial_of(b, &other);
    sum.offset = checked_sum(sum.offset, other.offset);
    for (int i = 0; i < other.count; i++)
        add_term(&sum, other.terms[i].coefficient, other.terms[i].product);
    return expression_of(&sum);
}

static int count_divisions(const Polynomial *polynomial) {
    int count = 0;
    for (int i = 0; i < polynomial->count; i++) {
        Expression *factors[MAXIMUM_FACTORS];
        for (int j = factors_of(polynomial->terms[i].product, factors); j-- > 0;)
            count += factors[j]->operation == OP_FLOOR_DIVIDE || factors[j]->operation == OP_MODULO;
    }
    return count;
}

/* Undoes unflattening: writes x % d as x - d * (x / d) wherever that cancels against the rest of the sum. */
static Expression *recombine(Expression *sum) {
    Polynomial terms, other;
    polynomial_of(sum, &terms);
    int divisions = count_divisions(&terms);
    for (int i = 0; i < terms.count && divisions > 1; i++) {
        Expression *factors[MAXIMUM_FACTORS];
        for (int j = factors_of(terms.terms[i].product, factors); j-- > 0;) {
            if (factors[j]->operation != OP_MODULO)
                continue;
            Expression *dividend = factors[j]->operands[0], *divisor = factors[j]->operands[1];
            Expression *taken = index_multiply(index_divide(OP_FLOOR_DIVIDE, dividend, divisor), divisor);
            Expression *change = plain_sum(dividend, times(plain_sum(taken, factors[j]), -1));
            Expression *scale = times(product_without(terms.terms[i].product, factors[j]), terms.terms[i].coefficient);
            Expression *candidate = plain_sum(sum, index_multiply(change, scale));
            polynomial_of(candidate, &other);
            if (count_divisions(&other) < divisions)
                return recombine(candidate);
        }
    }
    return sum;
}

Expression *index_add(Expression *a, Expression *b) {
    if (is_value(a, 0) || is_value(b, 0))
        return is_value(a, 0) ? b : a;
    Expression *sum = plain_sum(a, b);
    return (a->uses & USES_DIVISION) && (b->uses & USES_DIVISION) ? recombine(sum) : sum;
}

Expression *index_multiply(Expression *a, Expression *b) {
    if (is_value(a, 1) || is_value(b, 1))
        return is_value(a, 1) ? b : a;
    Polynomial first, second, result;
    polynomial_of(a, &first);
    polynomial_of(b, &second);
    if ((first.count + 1) * (second.count + 1) > 2 * MAXIMUM_TERMS)
        return plain_binary(OP_MULTIPLY, TYPE_INDEX, a, b);
    result.offset = checked_product(first.offset, second.offset);
    result.count = 0;
    for (int j = 0; j < second.count && first.offset; j++)
        add_term(&result, checked_product(second.terms[j].coefficient, first.offset), second.terms[j].product);
    for (int i = 0; i < first.count; i++) {
        Term left = first.terms[i];
        add_term(&result, checked_product(left.coefficient, second.offset), left.product);
        for (int j = 0; j < second.count; j++) {
            Expression *factors[2 * MAXIMUM_FACTORS];
            int count = factors_of(left.product, factors);
            count += factors_of(second.terms[j].product, factors + count);
            add_term(&result, checked_product(left.coefficient, second.terms[j].coefficient),
                     product_of(factors, count));
        }
    }
    return expression_of(&result);
}
