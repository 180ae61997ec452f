/* Calls a model from C++ through the struct of named arguments. One input is called `class`. */
#include "expect.h"
#include "model.h"

#include <vector>

int main() {
    const float income[3] = {5, 2, 9}, classes[3] = {1, 2, 3};
    float margin[3];
    std::vector<int64_t> places(model_places_capacity(3));
    std::vector<unsigned char> workspace(model_workspace_size(3));
    size_t found = 0;

    model_arguments arguments = {};
    arguments.rows = 3;
    arguments.income = income;
    arguments.class_value = classes;
    arguments.margin = margin;
    arguments.places = places.data();
    EXPECT(model_run_named(workspace.data(), workspace.size(), &arguments) == MODEL_ERROR_NULL);
    EXPECT(model_run_named(workspace.data(), workspace.size(), nullptr) == MODEL_ERROR_NULL);
    arguments.places_dim1 = &found;
    EXPECT(model_run_named(workspace.data(), workspace.size(), &arguments) == MODEL_OK);
    EXPECT(margin[0] == 4 && margin[1] == 0 && margin[2] == 6);
    EXPECT(places.size() == 3 && found == 2 && places[0] == 0 && places[1] == 2);
}
