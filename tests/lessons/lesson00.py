import dictlab as dl


def against_the_noisy_picture(dictionary, clean, noisy):
    patches = dl.extract_patches(noisy)

    def quality(t):
        return dl.psnr(patches, dictionary @ dl.omp(dictionary, patches, sparsity=t), data_range=1)

    return max(range(1, 13), key=quality)


WRONG = {
    "0.1": [(float("inf"), "which picture"), (25, "other two panels")],
    "0.2": [(against_the_noisy_picture, "compare with `clean`")],
}


def claims(lesson):
    faint, medium, strong = ([float(x) for x in row[1:]] for row in lesson["rows"])
    assert faint[1] < faint[2] < faint[0]  # too few atoms lose more picture than noise
    assert medium[2] > medium[0] + 3 and medium[4] < medium[0] + 0.5
    assert strong[1] == max(strong)
    assert lesson["best"] == 0
